"""Find the experiment in which a config or a component is measured."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from actiontk.apis.compose import compose
from actiontk.apis.resolve import resolve
from actiontk.config.compose.recipes import naming, outline_for_model
from actiontk.config.config_file import BASE
from actiontk.config.experiment import ConfigLike, Experiment, load_experiment, read_experiment
from actiontk.config.stream_spec import StreamSpec
from actiontk.errors import ActionTKError, ConfigError, IncompatibleError, suggest
from actiontk.plugins.discovery import discover
from actiontk.plugins.registries import BACKBONES, DATASETS, FUSIONS, HEADS, TRANSFORMS


def experiment_for(subject: ConfigLike, options: Mapping[str, Any], device: str | None = None) -> Experiment:
    """Load a config, or put the named backbone, head or data set into one."""
    if isinstance(subject, str):
        if subject in DATASETS.names():
            return load_experiment(compose(dataset=subject, device=device, cfg_options=options), {})
        if BACKBONES.get(subject):
            return _first_working(_with_backbone(subject), subject).with_options(options).completed()
        if HEADS.get(subject):
            return _first_working(_with_head(subject), subject).with_options(options).completed()
        if TRANSFORMS.get(subject) or FUSIONS.get(subject):
            raise ConfigError(
                f"{subject} is not a backbone, a head or a data set. Give a config that uses it."
            )
        known = [*discover().names("config"), *BACKBONES.names(), *HEADS.names(), *DATASETS.names()]
        if subject.isidentifier() and subject not in known and not Path(subject).exists():
            raise ConfigError(f"Nothing named {subject!r} is installed. {suggest(subject, known)}")
    return resolve(subject, options, device)


def _with_backbone(name: str) -> Iterator[tuple[ConfigLike, dict[str, Any]]]:
    """Offer the backbone at its default size: on a packaged config's input, or else on its recipe's."""
    backbone = {"model.backbone": {"type": name, "_delete_": True}}
    for config in discover().names("config"):
        try:
            streams = list(read_experiment(config).streams.values())
        except ActionTKError:
            continue  # A broken plugin's config is not one to use.
        if [stream.get("model", {}).get("backbone") for stream in streams] == [{"type": name}]:
            yield {BASE: [config]}, {}
    for dataset in DATASETS.names():
        yield outline_for_model(name, None), backbone | naming(dataset=dataset)


def _with_head(name: str) -> Iterator[tuple[ConfigLike, dict[str, Any]]]:
    for dataset, backbone in itertools.product(DATASETS.names(), BACKBONES.names()):
        try:
            yield outline_for_model(backbone, name), naming(dataset=dataset, backbone=backbone, head=name)
        except ActionTKError:
            continue


def _first_working(candidates: Iterator[tuple[ConfigLike, dict[str, Any]]], name: str) -> Experiment:
    problems = []
    for config, options in candidates:
        try:
            experiment = load_experiment(config, options)
            for stream in experiment.streams.values():
                StreamSpec(stream).dry_run()
        except ActionTKError as error:
            problems.append(error)
        else:
            return experiment
    raise IncompatibleError(f"No installed data set suits {name}. {' '.join(map(str, problems[-1:]))}")
