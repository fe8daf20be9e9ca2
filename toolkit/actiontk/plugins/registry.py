"""A registry that loads one entry point when it is asked for."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any, cast

from actiontk.errors import ConfigError, PluginError
from actiontk.plugins.discovery import Entry, discover
from actiontk.plugins.options import ANY_OTHER, check_options, parameters


class PluginRegistry[T]:
    """The components of one kind: entry points, and classes given to ``register_module``.

    It is used like mmengine's, but needs neither mmengine nor torch, so that prediction can do without them.
    ``base_name`` is the public name of the class that every component must subclass.
    """

    def __init__(self, kind: str, base_name: str) -> None:
        self.kind = kind
        self.module_dict: dict[str, type] = {}
        self._base_name = base_name

    @property
    def base(self) -> type:
        """The class that every component must subclass."""
        return cast(type, getattr(importlib.import_module("actiontk"), self._base_name))

    def __contains__(self, name: str) -> bool:
        return name in self.names()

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
        except TypeError as error:
            if ANY_OTHER not in valid:
                raise
            raise ConfigError(f"{name}: {error}") from error  # What it passes its options on to refused one.
        except ImportError as error:  # A dependency that only the constructor imports.
            raise self._failure(str(discover().find(self.kind, name) or repr(name)), error) from error

    def register_module[C: type](
        self, name: str | list[str] | None = None, force: bool = False, module: type | None = None
    ) -> Callable[[C], C]:
        """Register a class without an entry point: as a decorator, or by passing it as ``module``.

        ``force`` replaces a class that was registered in this way before, as when a notebook cell runs again.
        """

        def register(cls: C) -> C:
            names = [name] if isinstance(name, str) else name or [cls.__name__]
            for each in names:
                self._register(each, cls, force)
            return cls

        if module is not None:
            register(module)
        return register

    def _register(self, name: str, cls: type, force: bool) -> None:
        entries = [entry for entry in discover().of_kind(self.kind) if entry.name == name]
        package = cls.__module__.partition(".")[0]
        if any(entry.package == package for entry in entries):
            return  # Its entry point is its registration.
        if entries:
            raise PluginError(
                f"There is already a {self.kind} {entries[0]}. Register yours under another name."
            )
        if name in self.module_dict and not force:
            raise PluginError(
                f"The {self.kind} {name!r} is registered already. Pass force=True to replace it."
            )
        self.module_dict[name] = cls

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
