"""Apply ``key.path=value`` overrides to a config."""

from collections.abc import Mapping
from typing import Any

from actiontk.config.literals import Config, plain
from actiontk.config.reading import merge
from actiontk.config.schedule import schedulers_of, stretch
from actiontk.errors import ConfigError, suggest


def override(config: Config, options: Mapping[str, Any]) -> Config:
    """Return a changed copy. The schedule follows a new number of epochs, unless it is changed too."""
    changed: Config = plain(config)
    # A new type drops the old type's options, so it goes before the options that are meant for it.
    for key in sorted(options, key=lambda key: not key.endswith(".type")):
        changed = _assign(changed, key.split("."), plain(options[key], key), key)
    before, after = _epochs(config), _epochs(changed)
    if before and after and before != after and schedulers_of(changed) == schedulers_of(config) != []:
        changed["param_scheduler"] = stretch(schedulers_of(changed), after / before)
    return changed


def _epochs(config: Config) -> int | None:
    match config:
        case {"train_cfg": {"max_epochs": int(epochs)}} if epochs > 0:
            return epochs
    return None


def _assign(node: Any, path: list[str], value: Any, key: str) -> Any:
    if not path:
        return merge(node, value)
    step, *rest = path
    if isinstance(node, list):
        index = _position(node, step, key)
        return [*node[:index], _assign(node[index], rest, value, key), *node[index + 1 :]]
    if node is not None and not isinstance(node, dict):
        raise ConfigError(f"Cannot set {key}: {node!r} has no part named {step!r}.")
    if path == ["type"]:
        return merge(node, {"type": value})
    node = node or {}
    return node | {step: _assign(node.get(step), rest, value, key)}


def _position(items: list[Any], step: str, key: str) -> int:
    """Find a list's item by its number or by its type."""
    types = [str(item.get("type")) if isinstance(item, dict) else "" for item in items]
    if step.isdecimal() and int(step) < len(items):
        return int(step)
    if types.count(step) == 1:
        return types.index(step)
    choices = [name if name and types.count(name) == 1 else str(index) for index, name in enumerate(types)]
    raise ConfigError(f"Cannot set {key}: no single item is {step!r}. {suggest(step, choices)}")
