"""Compose a config from named components, another config, streams, or a folder or file of clips."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from actiontk.apis.preflight import check_experiment
from actiontk.apis.resolve import data_path, summary
from actiontk.config.compose.defaults import default_for
from actiontk.config.compose.recipes import (
    DEFAULT_FUSION,
    dataset_config,
    naming,
    outline_for_dataset,
    outline_for_model,
)
from actiontk.config.config_file import BASE
from actiontk.config.experiment import Experiment, flag_options, read_experiment
from actiontk.config.literals import Config, to_source
from actiontk.config.short_form import as_changes, as_standalone, relative_to
from actiontk.console import logger
from actiontk.errors import ConfigError
from actiontk.files import PathLike, require_new, write_text
from actiontk.models.device import device_named


def compose(
    output: PathLike | None = None,
    *,
    dataset: str | None = None,
    backbone: str | None = None,
    head: str | None = None,
    base: PathLike | None = None,
    streams: Mapping[str, PathLike] | None = None,
    fusion: str | None = None,
    data_root: PathLike | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    cfg_options: Mapping[str, Any] | None = None,
) -> Config:
    """Return a short config that ``train`` accepts, after checking that its parts work together.

    Args:
        output: A new ``.py`` file in which to save it.
        dataset: A data set's name. Given alone, it gets a default stream for each kind of its clips.
        backbone: A backbone's name. The pipelines and the schedule come from its recipe.
        head: A head's name. By default, the recipe's.
        base: A config, or a folder or file of clips, to start from instead of a recipe.
        streams: A config for each stream, by the stream's name, to start from instead of a recipe.
        fusion: The fusion's name, for several streams. By default, ``SoftmaxSum``.
        data_root: The data set's folder.
        epochs: The number of epochs. The learning-rate schedule is stretched to match.
        batch_size: Clips in a batch.
        device: ``cpu`` or ``cuda``: what a recipe is sized for. By default, CUDA where there is one.
        cfg_options: Overrides, such as ``{"model.backbone.width": 32}``.
    """
    file = _new_file(output) if output else None
    if base and streams:
        raise ConfigError("Start from a config (--from) or from streams (--stream), not from both.")
    root = os.path.abspath(os.path.expanduser(data_root)) if data_root else None
    options: dict[str, Any] = {"dataset": dataset_config(dataset, root)} if dataset else {}
    options |= flag_options(cfg_options, root, batch_size, epochs)
    options |= naming(dataset=dataset, backbone=backbone, head=head, fusion=fusion)

    clips = data_path(base) if base else None
    gpu = device_named(device).type == "cuda"
    if clips:
        outline, experiment = default_for(clips.absolute(), options, gpu)
    else:
        if base:
            outline = {BASE: [_reference(base)]}
        elif streams:
            outline = _outline_for_streams(streams, dataset)
        elif not dataset:
            raise ConfigError("Give a data set (--dataset), a config (--from) or streams (--stream).")
        elif backbone:
            outline = outline_for_model(backbone, head, gpu)
        else:
            outline = outline_for_dataset(options["dataset"], options, gpu)
        experiment = read_experiment(outline).with_options(options)
    complete = _checked(experiment, fusion)

    # A recipe is spelled out, to be edited. A config that the user named is only referred to.
    refers = not experiment.is_flat or (base and not clips)
    config = as_changes(outline, experiment) if refers else as_standalone(experiment)
    if file:
        write_text(file, to_source(relative_to(file.parent, config), f"{summary(complete)}."))
    return config


def _new_file(output: PathLike) -> Path:
    path = Path(output).expanduser()
    if path.suffix != ".py":
        raise ConfigError(f"A config's name ends in .py, unlike {path}.")
    require_new(path)
    return path


def _outline_for_streams(streams: Mapping[str, PathLike], dataset: str | None) -> Config:
    outline: Config = {"streams": {name: _reference(config) for name, config in streams.items()}}
    if dataset:  # All streams get it, with the options of the first that already has it.
        own = [stream.get("dataset", {}) for stream in read_experiment(outline).streams.values()]
        outline["dataset"] = next(
            (config for config in own if config.get("type") == dataset), {"type": dataset}
        )
    return outline | ({"fusion": {"type": DEFAULT_FUSION}} if len(streams) > 1 else {})


def _reference(config: PathLike) -> str:
    """Name a config in a way that holds in any folder."""
    path = Path(config).expanduser()
    return str(path.parent.resolve() / path.name) if path.is_file() else str(config)


def _checked(experiment: Experiment, fusion: str | None) -> Experiment:
    if fusion and len(experiment.streams) < 2:
        raise ConfigError(f"{fusion} fuses several streams. Give each as --stream NAME=CONFIG.")
    complete = experiment.imported().completed()
    check_experiment(complete)
    first, *others = [stream["dataset"] for stream in complete.streams.values()]
    if any(other != first for other in others):
        logger.info(
            "The streams' data sets differ. Training will refuse them unless they have the same test clips."
        )
    if "root" in first and not os.path.exists(first["root"]):
        logger.info(f"There is no data at {first['root']} yet. Put it there, or train with --data-root.")
    return complete
