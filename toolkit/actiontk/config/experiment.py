"""An experiment: one or more complete streams, and their fusion."""

import importlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from actiontk.config.config_file import custom_imports, read_dict, read_file, shared_keys
from actiontk.config.literals import Config, plain
from actiontk.config.locate import locate
from actiontk.config.merge import merge
from actiontk.config.overrides import override
from actiontk.config.schema import (
    CONFIG_KEYS,
    DEFAULTS,
    EXPERIMENT_KEYS,
    STREAM_KEYS,
    check_keys,
    check_stream,
)
from actiontk.errors import ConfigError, PluginError, suggest
from actiontk.files import PathLike
from actiontk.plugins.registries import BACKBONES

ConfigLike = PathLike | Mapping[str, Any]
_UNNAMED = ""  # The stream of a single-stream config, until its backbone says which kind of clip it reads.


@dataclass(frozen=True)
class Experiment:
    """A resolved config. A single-stream config is an experiment with one stream and no fusion."""

    name: str
    streams: dict[str, Config]
    fusion: Config | None = None
    work_dir: str | None = None

    @staticmethod
    def from_config(name: str, config: Config) -> "Experiment":
        """Divide a config that has been read into streams. Each takes the shared keys that it lacks."""
        check_keys(config, CONFIG_KEYS)
        streams = config.get("streams", {_UNNAMED: {}})
        if not streams:
            raise ConfigError("The config's streams are empty.")
        for stream_name, stream in config.get("streams", {}).items():
            if not (isinstance(stream_name, str) and re.fullmatch(r"\w[\w-]*", stream_name)):
                raise ConfigError(f"A stream's name is letters, digits, - and _, not {stream_name!r}.")
            if not isinstance(stream, dict) or "streams" in stream:
                raise ConfigError(f"The stream {stream_name!r} must be a single-stream config.")
            check_keys(stream, STREAM_KEYS, f"streams.{stream_name}.")
        streams = {key: shared_keys(config) | stream for key, stream in streams.items()}
        return Experiment(name, streams, config.get("fusion"), config.get("work_dir"))

    @property
    def is_flat(self) -> bool:
        """Whether it was read from a config without ``streams``, and is not completed yet."""
        return _UNNAMED in self.streams

    def to_config(self) -> Config:
        """Return the whole experiment as one config, with nothing inherited."""
        first, *others = self.streams.values()
        if not others and self.fusion is None and list(self.streams) in ([_UNNAMED], [_kind(first)]):
            return first
        config: Config = {"streams": self.streams}
        if all(stream["dataset"] == first["dataset"] for stream in others):
            own = {name: {key: s[key] for key in s if key != "dataset"} for name, s in self.streams.items()}
            config = {"dataset": first["dataset"], "streams": own}
        return config | ({"fusion": self.fusion} if self.fusion else {})

    def with_options(self, options: Mapping[str, Any]) -> "Experiment":
        """Apply overrides. One reaches every stream, unless it starts with ``streams.NAME.``."""
        shared, general = {}, {}
        specific: dict[str, dict[str, Any]] = {name: {} for name in self.streams}
        for typed, value in options.items():
            key = typed.strip()
            match key.split(".", 2):
                case ["streams", name, rest]:
                    specific[self.stream_name(name)][rest] = value
                case ["streams", *_]:
                    raise ConfigError(f"Cannot set {key}: write streams.NAME.KEY=VALUE.")
                case [section, *_] if section in EXPERIMENT_KEYS:
                    general[key] = value
                case [section, *_] if section in STREAM_KEYS:
                    shared[key] = value
                case _:
                    raise ConfigError(f"Unknown config key {key!r}. {_nearest_key(key, self.streams)}")
        streams = {name: override(stream, shared | specific[name]) for name, stream in self.streams.items()}
        rest_of_config = override({"fusion": self.fusion, "work_dir": self.work_dir}, general)
        check_keys({key: value for key, value in rest_of_config.items() if value is not None}, CONFIG_KEYS)
        return replace(self, streams=streams, **rest_of_config)

    def stream_name(self, name: str) -> str:
        """Return ``name`` if a stream has it."""
        if name not in self.streams:
            raise ConfigError(
                f"The config has no stream {name!r}. {suggest(name, filter(None, self.streams))}"
            )
        return name

    def imported(self) -> "Experiment":
        """Import each stream's ``custom_imports``, for the components that they register."""
        for stream in self.streams.values():
            check_keys(stream, STREAM_KEYS)
            for module in custom_imports(stream):
                import_module(module)
        return self

    def completed(self) -> "Experiment":
        """Fill in defaults, check every key, and make the data root independent of the current folder."""
        streams = {}
        for name, given in self.streams.items():
            merged = merge(plain(DEFAULTS), plain(given))
            check_stream(merged)
            stream = {key: merged[key] for key in STREAM_KEYS if key in merged}
            root = stream["dataset"].get("root")
            if isinstance(root, str):
                stream["dataset"]["root"] = os.path.abspath(os.path.expanduser(root))
            backbone = stream["model"]["backbone"]
            backbone |= BACKBONES.class_of(backbone).recorded_options(backbone)
            streams[name or _kind(stream)] = stream
        if len(streams) > 1 and self.fusion is None:
            raise ConfigError(
                "A config with several streams needs a fusion, such as dict(type='SoftmaxSum')."
            )
        return replace(self, streams=streams)


def read_experiment(config: ConfigLike) -> Experiment:
    """Read a config file, a packaged config or a dict. This runs the config's code."""
    if hasattr(config, "to_dict"):  # mmengine's Config
        config = config.to_dict()
    if isinstance(config, Mapping):
        return Experiment.from_config("experiment", read_dict(config))
    path = locate(config)
    content = read_file(path)
    try:
        return Experiment.from_config(Path(config).name.removesuffix(path.suffix), content)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error


def load_experiment(config: ConfigLike, options: Mapping[str, Any]) -> Experiment:
    """Read a config, apply overrides, import its ``custom_imports`` and complete it."""
    return read_experiment(config).with_options(options).imported().completed()


def import_module(module: str) -> None:
    """Import a user's module, for the components that it registers."""
    try:
        importlib.import_module(module)
    except Exception as error:
        raise PluginError(
            f"The module {module!r} failed to import. {type(error).__name__}: {error}"
        ) from error


def flag_options(
    cfg_options: Mapping[str, Any] | None,
    data_root: PathLike | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    seed: int | None = None,
) -> dict[str, Any]:
    """Express the common arguments as overrides, beside the user's own."""
    flags = {
        "dataset.root": data_root,
        "train_dataloader.batch_size": batch_size,
        "test_dataloader.batch_size": batch_size,
        "train_cfg.max_epochs": epochs,
        "randomness.seed": seed,
    }
    return {**(cfg_options or {}), **{key: value for key, value in flags.items() if value is not None}}


def _nearest_key(key: str, streams: Mapping[str, Config]) -> str:
    """Offer the path that a key lacks, as in ``lr`` or ``backbone.depth``; or else the nearest section."""

    def paths(node: Any, prefix: str) -> Iterator[str]:
        yield prefix
        for name, child in node.items() if isinstance(node, dict) else ():
            yield from paths(child, f"{prefix}.{name}")

    section, dot, rest = key.partition(".")
    for stream in streams.values():
        for path in paths(stream, ""):
            if path.endswith(f".{section}"):
                return f"Did you mean {path[1:] + dot + rest!r}?"
    if section and section in streams:
        return f"Did you mean {f'streams.{key}'!r}?"
    return suggest(section, CONFIG_KEYS)


def _kind(stream: Config) -> str:
    return BACKBONES.class_of(stream["model"]["backbone"]).accepts.kind
