"""Read classic mmengine config files.

mmengine's own reader cannot inherit from a packaged config, and keeps an old component's options when a
child changes its ``type``. This one follows the same syntax without those two faults.
"""

import ast
import difflib
import re
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from actiontk.config.literals import Config, from_source, plain
from actiontk.config.locate import locate
from actiontk.config.merge import DELETE, difference, merge
from actiontk.config.mmengine_import import prepare_mmengine
from actiontk.config.overrides import override
from actiontk.config.schema import CONFIG_KEYS, DEFAULTS, EXPERIMENT_KEYS, check_keys
from actiontk.errors import ActionTKError, ConfigError

BASE = "_base_"
_BASE_REFERENCE = re.compile(rb"\{\{\s*(_base_\.[\w.]+)\s*\}\}")
_FILES_OF_A_RUN = ("scores.npz", "*/epoch_*.pth", "fold.*/*/epoch_*.pth", "seed.*/*/epoch_*.pth")
_Chain = tuple[Path, ...]  # The files that are being read, outermost first.


class _Content(NamedTuple):
    """What a file defines: config keys, and the helper variables that it or a child computes them from."""

    config: Config
    helpers: dict[str, Any]


def read_file(path: Path) -> Config:
    """Run a config file, and merge it into its bases."""
    return _read_file(path, ()).config


def read_dict(config: Mapping[str, Any]) -> Config:
    """Merge a config that is given as a dict into its bases."""
    own = plain(config)
    return _extend(_read_bases(own.pop(BASE, []), ()).config, own, ())


def shared_keys(config: Config) -> Config:
    """Return the keys that reach every stream."""
    return {key: value for key, value in config.items() if key not in (*EXPERIMENT_KEYS, DELETE)}


def custom_imports(stream: Config) -> list[str]:
    """Return the modules that register a stream's own components."""
    modules = stream.get("custom_imports", {}).get("imports", [])
    return [modules] if isinstance(modules, str) else list(modules)


def _read_file(path: Path, chain: _Chain) -> _Content:
    if any(path.samefile(child) for child in chain):
        raise ConfigError(f"{path} inherits from itself.")
    if path.suffix.lower() != ".py":
        raise ConfigError(f"{path} is not a config: configs are Python files that end in .py.")
    if _is_saved_by_a_run(path):
        return _Content(_read_as_data(path), {})
    prepare_mmengine()
    from mmengine.config import ConfigDict  # Only here, since reading a stored config must not need mmengine.

    chain = (*chain, path)
    try:
        tree = ast.parse(_BASE_REFERENCE.sub(rb"\1", path.read_bytes()), str(path))
        base = _read_bases(_take_bases(tree, path), chain)
        inherited = ConfigDict(base.helpers | _with_defaults(base.config))
        variables: dict[str, Any] = {BASE: inherited, "__file__": str(path.absolute())}
        exec(compile(tree, str(path), "exec"), variables)
    except ActionTKError:
        raise
    except Exception as error:
        lines = [
            line.lineno for line in traceback.extract_tb(error.__traceback__) if line.filename == str(path)
        ]
        where = f"{path}, line {lines[-1]}," if lines else path
        raise ConfigError(f"{where} cannot be read. {type(error).__name__}: {error}") from error
    nodes = list(ast.walk(tree))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    of_base = {node.attr for node in nodes if isinstance(node, ast.Attribute) and _is_base(node.value)}
    edited, own = _divide(inherited, {*base.helpers, *of_base}), _divide(variables, names)
    # The file may have changed its base in place, as in _base_.model.backbone.depth = 18.
    kept = {key: value for key, value in base.config.items() if key not in edited.helpers}
    config = _extend(kept, difference(_with_defaults(kept), edited.config), chain)
    return _Content(_extend(config, own.config, chain), edited.helpers | own.helpers)


def _with_defaults(config: Config) -> Config:
    """Return a base as its child sees it, in which ``_base_.randomness.seed`` exists even if unstated."""
    whole: Config = merge(DEFAULTS, config)
    if isinstance(config.get("streams"), dict):
        whole["streams"] = {name: merge(DEFAULTS, stream) for name, stream in config["streams"].items()}
    return whole


def _is_saved_by_a_run(path: Path) -> bool:
    """Tell whether this is the config in a run's folder, which may have come from anyone."""
    if path.name.lower() != "config.py":
        return False
    return any(any(path.parent.glob(pattern)) for pattern in _FILES_OF_A_RUN)


def _read_as_data(path: Path) -> Config:
    """Read a run's config without running it, or any module that it names."""
    try:
        config = from_source(path.read_text("utf-8"))
    except (OSError, SyntaxError, ValueError) as error:
        raise ConfigError(
            f"{path} is a run's saved config, which is read as data and never run, but {error}."
            " If you trust it, copy it out of the run."
        ) from error
    streams = config.get("streams")
    for stream in [config, *(streams.values() if isinstance(streams, dict) else [])]:
        if not (isinstance(stream, dict) and "custom_imports" in stream):
            continue
        check_keys({"custom_imports": stream["custom_imports"]}, CONFIG_KEYS)
        for module in custom_imports(stream):
            if module not in sys.modules:
                raise ConfigError(
                    f"{path} needs the module {module!r}. If you trust it, import it first:"
                    " on the command line, with actiontk --import MODULE ..."
                )
    return config


def _divide(variables: Mapping[str, Any], used: set[str]) -> _Content:
    """Tell helpers from keys. An unknown name that nothing uses is a mistyped key, and is refused later."""
    config, helpers = {}, {}
    for name, value in variables.items():
        if name.startswith("_") or isinstance(value, ModuleType | FunctionType | type):
            continue
        mistyped = difflib.get_close_matches(name, CONFIG_KEYS.keys() - variables.keys(), cutoff=0.9)
        if name in used and name not in CONFIG_KEYS and not mistyped:
            helpers[name] = value
        else:
            config[name] = plain(value, name)
    return _Content(config, helpers)


def _is_base(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == BASE


def _take_bases(tree: ast.Module, path: Path) -> Any:
    for node in tree.body:
        if isinstance(node, ast.Assign) and _is_base(node.targets[0]):
            tree.body.remove(node)
            try:
                return ast.literal_eval(node.value)
            except ValueError:
                raise ConfigError(f"In {path}, write _base_ as plain text, or a list of it.") from None
    return []


def _read_bases(bases: Any, chain: _Chain) -> _Content:
    names = bases if isinstance(bases, list | tuple) else [bases]
    if not all(isinstance(name, str) for name in names):
        raise ConfigError(f"_base_ must be a config's path or name, or a list of them, not {bases!r}.")
    config: Config = {}
    helpers: dict[str, Any] = {}
    for name in names:
        base = _read_file(locate(name, chain[-1].parent if chain else Path()), chain)
        config = _extend(config, base.config, chain) if config else base.config
        helpers |= base.helpers
    return _Content(config, helpers)


def _extend(base: Config, own: Config, chain: _Chain) -> Config:
    """Merge a child into its base, and make each stream whole.

    A stream starts from the config that it names, or from the base's stream. The keys beside ``streams``
    change that, and what is written inside the stream has the last word.
    """
    config: Config = merge(base, own)
    if not isinstance(config.get("streams"), dict):
        return config
    shared, written = shared_keys(config), own.get("streams", {})
    inherited = {} if written.get(DELETE) else base.get("streams", {})
    streams = {}
    for name in config["streams"]:
        stream = written.get(name, {})
        if not isinstance(stream, str | dict):
            raise ConfigError(f"The stream {name!r} must be a dict, or a config's path or name.")
        stream = {BASE: stream} if isinstance(stream, str) else dict(stream)
        replaces = stream.pop(DELETE, False)
        if BASE in stream:
            start = _as_stream(_read_bases(stream.pop(BASE), chain).config, shared)
        elif name in inherited and not replaces:
            start = override(inherited[name], shared_keys(own))
        else:
            start = shared
        streams[name] = merge(start, stream)
    return config | {"streams": streams}


def _as_stream(config: Config, shared: Config) -> Config:
    """Make a config one stream of another, whose data set, if it names one, replaces the stream's own."""
    config.pop("work_dir", None)
    match shared:
        case {"dataset": {"type": _}}:
            config.pop("dataset", None)
    return override(config, shared)
