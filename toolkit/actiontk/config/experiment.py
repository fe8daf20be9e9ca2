"""An experiment: one or more complete streams, and their fusion."""

import importlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from actiontk.config.literals import Config, plain
from actiontk.config.overrides import override
from actiontk.config.reading import locate, merge, read_dict, read_file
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
from actiontk.registries import BACKBONES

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
        """Divide a config into streams. Keys beside ``streams`` reach each of them."""
        check_keys(config, CONFIG_KEYS)
        shared = {key: value for key, value in config.items() if key not in EXPERIMENT_KEYS}
        if "streams" not in config:
            return Experiment(name, {_UNNAMED: shared}, config.get("fusion"), config.get("work_dir"))
        if not config["streams"]:
            raise ConfigError("The config's streams are empty.")
        streams = {}
        for stream_name, stream in config["streams"].items():
            if not re.fullmatch(r"\w[\w-]*", str(stream_name)):
                raise ConfigError(f"A stream's name is letters, digits, - and _, not {stream_name!r}.")
            if not isinstance(stream, dict) or "streams" in stream:
                raise ConfigError(f"The stream {stream_name!r} must be a single-stream config.")
            replaced = {"work_dir", "dataset"} if "type" in shared.get("dataset", {}) else {"work_dir"}
            streams[stream_name] = override(
                {key: stream[key] for key in stream if key not in replaced}, shared
            )
        return Experiment(name, streams, config.get("fusion"), config.get("work_dir"))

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
        for key, value in options.items():
            match key.split(".", 2):
                case ["streams", name, rest]:
                    specific[self.stream_name(name)][rest] = value
                case ["streams", *_]:
                    raise ConfigError(f"Cannot set {key}: write streams.NAME.KEY=VALUE.")
                case [section, *_] if section in EXPERIMENT_KEYS:
                    general[key] = value
                case _:
                    shared[key] = value
        streams = {name: override(stream, shared | specific[name]) for name, stream in self.streams.items()}
        rest_of_config = override({"fusion": self.fusion, "work_dir": self.work_dir}, general)
        check_keys(
            {key: value for key, value in rest_of_config.items() if value is not None}, EXPERIMENT_KEYS
        )
        return replace(self, streams=streams, **rest_of_config)

    def stream_name(self, name: str) -> str:
        """Return ``name`` if a stream has it."""
        if name not in self.streams:
            raise ConfigError(
                f"The config has no stream {name!r}. {suggest(name, filter(None, self.streams))}"
            )
        return name

    def completed(self) -> "Experiment":
        """Fill in defaults, check every key, and make the data root independent of the current folder."""
        streams = {}
        for name, given in self.streams.items():
            merged = merge(plain(DEFAULTS), plain(given))
            check_stream(merged)
            stream = {key: merged[key] for key in STREAM_KEYS if key in merged}
            if isinstance(root := stream["dataset"].get("root"), str):
                stream["dataset"]["root"] = os.path.abspath(os.path.expanduser(root))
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
    return Experiment.from_config(path.stem, read_file(path))


def load_experiment(config: ConfigLike, options: Mapping[str, Any]) -> Experiment:
    """Read a config, apply overrides, import its ``custom_imports`` and complete it."""
    experiment = read_experiment(config).with_options(options)
    for stream in experiment.streams.values():
        check_keys(stream, STREAM_KEYS)
        for module in custom_imports(stream):
            import_module(module)
    return experiment.completed()


def custom_imports(stream: Config) -> list[str]:
    """Return the modules that register a stream's own components."""
    modules = stream.get("custom_imports", {}).get("imports", [])
    return [modules] if isinstance(modules, str) else list(modules)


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


def _kind(stream: Config) -> str:
    return BACKBONES.class_of(stream["model"]["backbone"]).accepts.kind
