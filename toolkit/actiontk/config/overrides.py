"""Apply ``key.path=value`` overrides to a config."""

from collections.abc import Mapping, Sequence
from typing import Any

from actiontk.config.literals import Config, plain
from actiontk.config.merge import merge
from actiontk.config.schedule import stretch
from actiontk.errors import ConfigError, suggest

_SCHEDULE = "param_scheduler"


def override(config: Config, options: Mapping[str, Any]) -> Config:
    """Return a changed copy. The schedule follows a new number of epochs; changes to it stay as given."""
    of_schedule = {key: value for key, value in options.items() if key.partition(".")[0] == _SCHEDULE}
    changed = _assign_all(plain(config), {key: options[key] for key in options if key not in of_schedule})
    before, after = _epochs(config), _epochs(changed)
    if before and after and before != after and _SCHEDULE in changed:
        changed[_SCHEDULE] = stretch(changed[_SCHEDULE], after / before)
    return _assign_all(changed, of_schedule)


def _assign_all(config: Config, options: Mapping[str, Any]) -> Config:
    # A new type drops the old type's options, so it goes before the options that are meant for it.
    for key in sorted(options, key=lambda key: not key.endswith(".type")):
        config = _assign(config, key.split("."), plain(options[key], key), key)
    return config


def _epochs(config: Config) -> int | None:
    match config:
        case {"train_cfg": {"max_epochs": int(epochs)}} if epochs > 0:
            return epochs
    return None


def _assign(node: Any, path: list[str], value: Any, key: str) -> Any:
    if not path:
        return merge(node, value)
    step, *rest = path
    if isinstance(node, list | tuple):
        index = _position(node, step, key)
        return type(node)([*node[:index], _assign(node[index], rest, value, key), *node[index + 1 :]])
    if node is not None and not isinstance(node, dict):
        raise ConfigError(f"Cannot set {key}: {node!r} has no part named {step!r}.")
    if path == ["type"]:
        return merge(node, {"type": value})
    node = node or {}
    return node | {step: _assign(node.get(step), rest, value, key)}


def _position(items: Sequence[Any], step: str, key: str) -> int:
    """Find a list's item by its number or by its type."""
    types = [str(item.get("type")) if isinstance(item, dict) else "" for item in items]
    if step.isdecimal() and int(step) < len(items):
        return int(step)
    if types.count(step) == 1:
        return types.index(step)
    choices = [name if name and types.count(name) == 1 else str(index) for index, name in enumerate(types)]
    raise ConfigError(f"Cannot set {key}: no single item is {step!r}. {suggest(step, choices)}")
