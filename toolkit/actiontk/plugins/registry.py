"""An mmengine registry that loads one entry point when it is asked for."""

import importlib
import inspect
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
        if entry := discover().find(self.kind, key):
            return self._load(entry)
        return self._checked(self.module_dict[key], repr(key)) if key in self.module_dict else None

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

    def build(self, cfg: Mapping[str, Any], **derived: Any) -> T:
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
        except ImportError as error:  # A dependency that only the constructor imports.
            raise self._failure(str(discover().find(self.kind, name) or repr(name)), error) from error

    def _register_module(
        self, module: type, module_name: str | list[str] | None = None, force: bool = False
    ) -> None:
        """Refuse another package's name, which would go on selecting that package's class."""
        for name in [module_name] if isinstance(module_name, str) else module_name or [module.__name__]:
            owners = [entry for entry in discover().of_kind(self.kind) if entry.name == name]
            if owners and module.__module__.partition(".")[0] not in {entry.package for entry in owners}:
                raise PluginError(
                    f"There is already a {self.kind} {owners[0]}. Register yours under another name."
                )
            if not owners:  # Otherwise its entry point is its registration.
                super()._register_module(module, name, force)

    def _load(self, entry: Entry) -> type[T]:
        try:
            cls = getattr(importlib.import_module(entry.module), entry.attribute)
        except (Exception, SystemExit) as error:
            raise self._failure(str(entry), error) from error
        return self._checked(cls, str(entry))

    def _failure(self, origin: str, error: BaseException) -> PluginError:
        return PluginError(f"The {self.kind} {origin} failed to load. {type(error).__name__}: {error}")

    def _checked(self, cls: object, origin: str) -> type[T]:
        if not (isinstance(cls, type) and issubclass(cls, self.base)):
            raise PluginError(f"The {self.kind} {origin} must subclass actiontk.{self.base.__name__}.")
        undefined = {name for name in inspect.get_annotations(self.base) if not hasattr(cls, name)}
        if lacking := sorted(undefined | getattr(cls, "__abstractmethods__", set())):
            raise PluginError(f"The {self.kind} {origin} must define {' and '.join(lacking)}.")
        return cast(type[T], cls)
