"""Configs as plain data, and as Python text that can be read back without running it."""

import ast
import keyword
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from actiontk.errors import ConfigError

Config = dict[str, Any]
_WIDTH = 100


def plain(value: Any, key: str = "") -> Any:
    """Copy a config value, allowing only what a checkpoint can store as data."""
    if isinstance(value, Mapping):
        return {plain(name, key): plain(item, f"{key}.{name}".lstrip(".")) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        items = [plain(item, key) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or type(value) in (bool, int, str) or (type(value) is float and not math.isnan(value)):
        return value
    raise ConfigError(
        f"{key} must be a number, text, a list or a dict, not {value!r}. Give components by name."
    )


def to_source(config: Mapping[str, Any], docstring: str) -> str:
    """Write a config as a readable Python file."""
    escaped = docstring.encode("unicode_escape").decode().replace('"', '\\"')
    lines = [f"{key} = {_format(value, 0, len(key) + 3)}" for key, value in config.items()]
    return f'"""{escaped}"""\n\n' + "\n".join(lines) + "\n"


def from_source(text: str) -> Config:
    """Read what ``to_source`` wrote. Anything but literal assignments raises ``ValueError``."""
    config = {}
    for node in ast.parse(text).body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                config[name] = _evaluate(value)
            case ast.Expr(value=ast.Constant()):
                pass
            case _:
                raise ValueError(f"line {node.lineno} is code, not a plain value")
    return config


def parse_value(text: str) -> Any:
    """Read a value typed on the command line. Text needs no quotes, also in ``[a,b]``."""
    words = {"true": True, "false": False, "none": None}
    if text.lower() in words:
        return words[text.lower()]
    try:
        return _evaluate(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError):
        if text.startswith("[") and text.endswith("]"):
            return [parse_value(item.strip()) for item in text[1:-1].split(",")]
        return text


def _evaluate(node: ast.expr) -> Any:
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
            return {item.arg: _evaluate(item.value) for item in keywords}
        case ast.Dict(keys=keys, values=values):
            return {key and _evaluate(key): _evaluate(value) for key, value in zip(keys, values, strict=True)}
        case ast.List(elts=items):
            return [_evaluate(item) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_evaluate(item) for item in items)
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"line {node.lineno} is code, not a plain value") from None


def _format(value: Any, indent: int, used: int) -> str:
    """Format a value on one line if it fits after ``used`` columns, else with an item a line."""
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key.isidentifier() and not keyword.iskeyword(key) for key in value):
            opening, closing, items = "dict(", ")", [(f"{key}=", item) for key, item in value.items()]
        else:
            opening, closing, items = (
                "{",
                "}",
                [(f"{_format(key, 0, 0)}: ", item) for key, item in value.items()],
            )
    elif isinstance(value, list | tuple):
        opening, closing = "[]" if isinstance(value, list) else "()"
        items = [("", item) for item in value]
    elif isinstance(value, str) and not {'"', "'"} & set(value):
        return f'"{repr(value)[1:-1]}"'
    else:
        return ast.unparse(ast.Constant(value))
    inner = indent + 4
    parts = [label + _format(item, inner, inner + len(label) + 1) for label, item in items]
    line = opening + ", ".join(parts) + ("," if opening == "(" and len(parts) == 1 else "") + closing
    if "\n" not in line and used + len(line) <= _WIDTH:
        return line
    return opening + "\n" + "".join(f"{' ' * inner}{part},\n" for part in parts) + " " * indent + closing
