"""Configs as plain data, and as Python text that can be read back without running it."""

import ast
import keyword
import math
import os
import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from actiontk.errors import ConfigError

Config = dict[str, Any]
_WIDTH = 100
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def plain(value: Any, key: str = "") -> Any:
    """Copy a config value, allowing only what a checkpoint can store as data."""
    if isinstance(value, Mapping):
        return {plain(name, key): plain(item, f"{key}.{name}".lstrip(".")) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        items = [plain(item, key) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist(), key)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or type(value) in (bool, int, str) or (type(value) is float and not math.isnan(value)):
        return value
    raise ConfigError(
        f"{key} must be a number, text, a list or a dict, not {value!r}. Give components by name."
    )


def to_source(config: Mapping[str, Any], docstring: str) -> str:
    """Write a config as a readable Python file."""
    docstring = docstring.encode(errors="replace").decode()  # Python refuses a file name's stray bytes.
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
    """Read a value typed on the command line. Text needs no quotes, also in ``[a,b]`` and ``dict(k=a)``."""
    text = text.strip()
    try:
        node = ast.parse(text, mode="eval").body
        if ast.get_source_segment(text, node) != text and "#" in text:  # In run#2, nothing is a comment.
            return text
        return _evaluate(node, words=text)
    except (SyntaxError, ValueError, TypeError):
        if items := re.fullmatch(r"\[([^][(){}'\"]+)\]", text):  # Such as [clips/a.mp4,clips/b.mp4].
            return [parse_value(item) for item in items[1].split(",")]
        return text


def _evaluate(node: ast.expr, words: str = "") -> Any:
    """Evaluate a literal. Given ``words``, the typed source, a bare name stands for its text."""
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=named) if all(item.arg for item in named):
            return {item.arg: _evaluate(item.value, words) for item in named}
        case ast.Dict(keys=keys, values=values) if all(keys):
            names = [_evaluate(key, words) for key in filter(None, keys)]
            if all(isinstance(name, Hashable) for name in names):
                return {name: _evaluate(value, words) for name, value in zip(names, values, strict=True)}
        case ast.List(elts=items):
            return [_evaluate(item, words) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_evaluate(item, words) for item in items)
        case ast.Name(id=name) if words:
            return _WORDS.get(name.lower(), ast.get_source_segment(words, node))
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        raise ValueError(f"line {node.lineno} is code, not a plain value") from None


def _format(value: Any, indent: int, used: int) -> str:
    """Format a value on one line if it fits after ``used`` columns, else with an item a line."""
    if isinstance(value, Mapping):
        named = all(map(_is_name, value))
        opening, closing = ("dict(", ")") if named else ("{", "}")
        items = [(f"{key}=" if named else f"{_format(key, 0, 0)}: ", item) for key, item in value.items()]
    elif isinstance(value, list | tuple):
        opening, closing = ("[", "]") if isinstance(value, list) else ("(", ")")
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


def _is_name(key: object) -> bool:
    # Python normalises names that are not ASCII, so they might be read back as other text.
    return isinstance(key, str) and key.isascii() and key.isidentifier() and not keyword.iskeyword(key)
