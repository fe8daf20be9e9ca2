"""An mmengine registry that loads one entry point when it is asked for."""

import importlib
from collections.abc import Mapping
from typing import Any, Generic, TypeVar, cast

from mmengine.registry import Registry

from actiontk.errors import ConfigError, PluginError
from actiontk.plugins.discovery import Entry, discover
from actiontk.plugins.options import check_options, parameters

T = TypeVar("T")


class PluginRegistry(Registry, Generic[T]):
    """The components of one kind: entry points, and classes given to ``register_module``."""

    def __init__(self, kind: str, base: type) -> None:
        super().__init__(kind, scope="actiontk")
        self.kind = kind
        self.base = base

    def get(self, key: str) -> type[T] | None:
        """Return the class of that name, or None.

        Unlike mmengine's, this never imports a dotted path: names also come from checkpoints.
        """
        if key in self.module_dict:
            return self._checked(self.module_dict[key], repr(key))
        entry = discover().find(self.kind, key)
        return self._load(entry) if entry else None

    def names(self) -> list[str]:
        """Return the name of every component, without loading any."""
        return sorted({*self.module_dict, *discover().names(self.kind)})

    def require(self, name: str) -> type[T]:
        """Return the class of that name, or say what is installed instead."""
        if (cls := self.get(name)) is None:
            raise discover().not_found(self.kind, name)
        return cls

    def class_of(self, cfg: Any) -> type[T]:
        """Return the class that ``dict(type=NAME, ...)`` names."""
        if not isinstance(cfg, Mapping) or not isinstance(cfg.get("type"), str):
            raise ConfigError(f"Write a {self.kind} as dict(type='Name', ...), not {cfg!r}.")
        return self.require(cfg["type"])

    def build(self, cfg: Mapping[str, Any], **derived: Any) -> T:  # type: ignore[override]
        """Construct a component. It receives those ``derived`` arguments that it names."""
        cls = self.class_of(cfg)
        options = dict(cfg)
        name = options.pop("type")
        if repeated := sorted(options.keys() & derived.keys()):
            raise ConfigError(f"Remove {name}'s option {repeated[0]!r}: it follows from the data.")
        valid = parameters(cls)
        options |= {key: value for key, value in derived.items() if key in valid}
        check_options(name, valid, options)
        try:
            return cls(**options)
        except ValueError as error:
            raise ConfigError(f"{name}: {error}") from error

    def _load(self, entry: Entry) -> type[T]:
        origin = f"{entry.name!r} from {entry.distribution} {entry.version}"
        try:
            cls = getattr(importlib.import_module(entry.module), entry.attribute)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise PluginError(f"The {self.kind} {origin} failed to load. {cause}") from error
        return self._checked(cls, origin)

    def _checked(self, cls: object, origin: str) -> type[T]:
        if not (isinstance(cls, type) and issubclass(cls, self.base)):
            raise PluginError(f"The {self.kind} {origin} must subclass actiontk.{self.base.__name__}.")
        return cast(type[T], cls)
