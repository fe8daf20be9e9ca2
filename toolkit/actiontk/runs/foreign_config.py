"""Read an MMAction2 or PYSKL config as data. Names are followed, and nothing is run."""

import ast
from pathlib import Path
from typing import Any

from actiontk.config.literals import Config
from actiontk.config.merge import merge
from actiontk.errors import DataError

_MAX_CHARACTERS = 1_000_000
_MAX_VALUES = 200_000  # Counting a name's values again at each use.
_MAX_FILES = 50


class Code:
    """Stands for an expression that would have to be run. A converter that needs its value refuses it."""

    def __init__(self, node: ast.expr) -> None:
        self.line = node.lineno

    def __repr__(self) -> str:
        return f"code that is not run (line {self.line})"


def read_config(path: Path) -> Config:
    """Read a config file with its ``_base_`` files. A base may be missing if the rest says enough."""
    missing: list[Path] = []
    config = _read_with_bases(path, [], missing)
    if missing and not {"model", "test_pipeline"} <= config.keys():
        raise DataError(f"{path} needs its base {missing[0]}, which does not exist.")
    if "model" not in config:
        raise DataError(f"{path} sets no model, so it is not an MMAction2 or PYSKL config.")
    return config


def parse_config(text: str) -> Config:
    """Return what a config's text assigns. Raise SyntaxError, or ValueError past a limit."""
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(f"it has over {_MAX_CHARACTERS:,} characters")
    evaluator = _Evaluator()
    try:
        for statement in ast.parse(text).body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    evaluator.assign(name, value)
    except (RecursionError, MemoryError) as error:
        raise ValueError("it is nested too deeply") from error
    return evaluator.config


def _read_with_bases(path: Path, read: list[Path], missing: list[Path]) -> Config:
    read.append(path)
    if len(read) > _MAX_FILES:
        raise DataError(f"{read[0]} has over {_MAX_FILES} bases, or is its own base.")
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            own = parse_config(file.read(_MAX_CHARACTERS + 1))
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    except (SyntaxError, ValueError) as error:
        raise DataError(f"{path} cannot be read as a Python config: {error}.") from error
    bases = own.pop("_base_", [])
    config: Config = {}
    for name in bases if isinstance(bases, list | tuple) else [bases]:
        base = path.parent / str(name)
        if base.is_file():
            config = merge(config, _read_with_bases(base, read, missing))
        else:
            missing.append(base)
    return dict(merge(config, own))


class _Evaluator:
    def __init__(self) -> None:
        self.config: Config = {}
        self._sizes: dict[str, int] = {}
        self._values = 0

    def assign(self, name: str, node: ast.expr) -> None:
        before = self._values
        self.config[name] = self._evaluate(node)
        self._sizes[name] = self._values - before

    def _evaluate(self, node: ast.expr) -> Any:
        self._values += self._sizes.get(node.id, 1) if isinstance(node, ast.Name) else 1
        if self._values > _MAX_VALUES:
            raise ValueError(f"it has over {_MAX_VALUES:,} values")
        match node:
            case ast.Name(id=name) if name in self.config:
                return self.config[name]
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self._evaluate(item) for item in items]
            case ast.Call(func=ast.Name(id="dict"), args=[], keywords=named) if all(k.arg for k in named):
                return {keyword.arg: self._evaluate(keyword.value) for keyword in named}
            case ast.Dict(keys=keys, values=values) if all(keys):
                names = [str(self._evaluate(key)) for key in keys if key]
                return {name: self._evaluate(value) for name, value in zip(names, values, strict=True)}
        try:
            return ast.literal_eval(node)
        except (ValueError, TypeError):
            return Code(node)
