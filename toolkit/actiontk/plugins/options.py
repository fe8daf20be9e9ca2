"""Check the options in a config against a constructor's signature."""

import inspect
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from actiontk.errors import ConfigError, suggest


def parameters(cls: type) -> dict[str, inspect.Parameter]:
    """Return a constructor's named arguments, with its parent's where it takes ``**options``."""
    found: dict[str, inspect.Parameter] = {}
    for ancestor in cls.__mro__[:-1]:
        if "__init__" not in vars(ancestor):
            continue
        _, *own = inspect.signature(vars(ancestor)["__init__"]).parameters.values()
        for parameter in own:
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                found.setdefault(parameter.name, parameter)
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in own):
            break
    return found


def check_options(owner: str, valid: Mapping[str, inspect.Parameter], given: Mapping[str, Any]) -> None:
    """Refuse unknown, missing and wrongly typed options."""
    for name, value in given.items():
        if name not in valid:
            raise ConfigError(f"{owner} has no option {name!r}. {suggest(name, valid)}")
        if not fits(value, valid[name].annotation):
            expected = describe_type(valid[name].annotation)
            raise ConfigError(f"{owner}'s option {name!r} must be {expected}, not {value!r}.")
    for name, parameter in valid.items():
        if parameter.default is parameter.empty and name not in given:
            raise ConfigError(f"{owner} needs the option {name!r}.")


def describe_type(annotation: Any) -> str:
    """Name a type for a message."""
    if typing.get_origin(annotation) is Literal:
        return "one of " + ", ".join(map(repr, typing.get_args(annotation)))
    return inspect.formatannotation(annotation).replace("collections.abc.", "").replace("typing.", "")


def fits(value: Any, annotation: Any) -> bool:
    """Tell whether a config value suits an annotation. Only plain types are judged."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return value in arguments
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, argument) for argument in arguments)
    if origin in (Sequence, list, tuple):
        if not isinstance(value, list | tuple):
            return False
        if origin is tuple and Ellipsis not in arguments:
            return len(value) == len(arguments) and all(map(fits, value, arguments))
        return all(fits(item, arguments[0]) for item in value)
    if dict in (annotation, origin):
        return isinstance(value, dict)
    if annotation is float:
        return type(value) in (int, float)
    if annotation in (bool, int, str, types.NoneType):
        return type(value) is annotation
    return True


def at_least(minimum: float, **options: float) -> None:
    """Refuse any option below ``minimum``."""
    for name, value in options.items():
        if value < minimum:
            raise ValueError(f"{name} must be at least {minimum}, not {value}")


def fraction(**options: float) -> None:
    """Refuse any option outside 0 to 1."""
    for name, value in options.items():
        if not 0 <= value <= 1:
            raise ValueError(f"{name} must be from 0 to 1, not {value}")
