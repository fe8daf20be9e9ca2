"""Check the options in a config against a constructor's signature."""

import collections.abc
import inspect
import sys
import types
import typing
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

from actiontk.errors import ConfigError, suggest

ANY_OTHER = "**"  # In the result of `parameters`, the key for a constructor's own **kwargs.
_TYPING_NAMES = vars(typing) | vars(collections.abc)  # A module may import these only for a type checker.


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return a function's signature, even if its annotations name what only a type checker imports."""
    if sys.version_info < (3, 14):
        return inspect.signature(function)
    from annotationlib import Format

    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def parameters(cls: type) -> dict[str, inspect.Parameter]:
    """Return a constructor's named arguments, with its parent's where it takes ``**options``.

    If no parent names an option, the ``**options`` are for something else, such as a wrapped model. They are
    then returned under ``ANY_OTHER``.
    """
    found: dict[str, inspect.Parameter] = {}
    rest = None
    for ancestor in cls.__mro__[:-1]:
        if "__init__" not in vars(ancestor):
            continue
        constructor = vars(ancestor)["__init__"]
        _, *own = signature(constructor).parameters.values()
        named = [item for item in own if item.kind not in (item.VAR_POSITIONAL, item.VAR_KEYWORD)]
        for parameter in named:
            found.setdefault(parameter.name, _with_evaluated_annotation(parameter, constructor))
        keywords = next((item for item in own if item.kind == item.VAR_KEYWORD), None)
        if keywords is None:
            if named:
                rest = None
            break
        if named or ancestor.__module__ != "torch.nn.modules.module":  # nn.Module's accept nothing.
            rest = keywords
    return found if rest is None else found | {ANY_OTHER: rest}


def _with_evaluated_annotation(
    parameter: inspect.Parameter, function: Callable[..., Any]
) -> inspect.Parameter:
    """Evaluate an annotation that is text, as all are after ``from __future__ import annotations``."""
    if parameter.annotation is parameter.empty:
        return parameter.replace(annotation=bool) if isinstance(parameter.default, bool) else parameter
    names = _TYPING_NAMES | getattr(inspect.unwrap(function), "__globals__", {})
    holder = types.SimpleNamespace(__annotations__={"value": parameter.annotation})
    try:
        return parameter.replace(annotation=typing.get_type_hints(holder, names)["value"])
    except (NameError, TypeError, AttributeError, SyntaxError):
        return parameter  # It names something that only a type checker sees, so it is not a plain type.


def check_options(owner: str, valid: Mapping[str, inspect.Parameter], given: Mapping[str, Any]) -> None:
    """Refuse unknown, missing and wrongly typed options."""
    named = {name: parameter for name, parameter in valid.items() if name != ANY_OTHER}
    for name, value in given.items():
        if name not in named:
            if ANY_OTHER not in valid:
                raise ConfigError(f"{owner} has no option {name!r}. {suggest(name, named)}")
        elif not fits(value, named[name].annotation):
            expected = describe_type(named[name].annotation)
            raise ConfigError(f"{owner}'s option {name!r} must be {expected}, not {value!r}.")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in given:
            raise ConfigError(f"{owner} needs the option {name!r}.")


def build_named[T](kind: str, classes: Iterable[type[T]], config: Mapping[str, Any]) -> T:
    """Construct the one of a few classes that ``dict(type=NAME, ...)`` names."""
    by_name = {cls.__name__: cls for cls in classes}
    options = dict(config)
    name = str(options.pop("type", None))
    if name not in by_name:
        raise ConfigError(f"There is no {kind} named {name!r}. {suggest(name, by_name)}")
    check_options(name, parameters(by_name[name]), options)
    try:
        return by_name[name](**options)
    except ValueError as error:
        raise ConfigError(f"{name}: {error}") from error


def describe_type(annotation: Any) -> str:
    """Name a type for a message."""
    if typing.get_origin(annotation) is Literal:
        return "one of " + ", ".join(map(repr, typing.get_args(annotation)))
    return inspect.formatannotation(annotation).replace("collections.abc.", "").replace("typing.", "")


def fits(value: Any, annotation: Any) -> bool:
    """Tell whether a config value suits an annotation. Only plain types are judged."""
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Literal:
        return any(value == choice and type(value) is type(choice) for choice in arguments)
    if origin is Annotated:
        return fits(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, argument) for argument in arguments)
    if origin in (Sequence, list, tuple):
        return isinstance(value, list | tuple) and _items_fit(value, origin, arguments)
    if origin in (Mapping, dict):
        return isinstance(value, dict) and _items_fit(value.values(), origin, arguments[1:])
    if annotation is float:
        return type(value) in (int, float)
    if annotation in (bool, int, str, types.NoneType):
        return type(value) is annotation
    return True


def _items_fit(items: Collection[Any], container: type, arguments: tuple[Any, ...]) -> bool:
    if not arguments:
        return True
    if container is tuple and Ellipsis not in arguments:
        return len(items) == len(arguments) and all(map(fits, items, arguments))
    return all(fits(item, arguments[0]) for item in items)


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
