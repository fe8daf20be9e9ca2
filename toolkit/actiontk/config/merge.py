"""How a child config changes its base."""

from typing import Any

DELETE = "_delete_"


def merge(base: Any, child: Any) -> Any:
    """Merge dicts, key by key. One with another ``type``, or with ``_delete_=True``, replaces the old one."""
    if not isinstance(child, dict):
        return child
    if child.get(DELETE) or not _inherits(base, child):
        base = {}
    return base | {key: merge(base.get(key), value) for key, value in child.items() if key != DELETE}


def difference(base: Any, target: Any) -> Any:
    """Return the smallest child that ``merge`` turns into ``target``."""
    if not (isinstance(target, dict) and _inherits(base, target)):
        return target
    if base.keys() - target.keys():
        return {DELETE: True} | target
    return {
        key: difference(base.get(key), value)
        for key, value in target.items()
        if key not in base or base[key] != value
    }


def _inherits(base: Any, child: dict[str, Any]) -> bool:
    return isinstance(base, dict) and ("type" not in base or child.get("type", base["type"]) == base["type"])
