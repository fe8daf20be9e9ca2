"""Express an experiment as a short config."""

import os
from pathlib import Path
from typing import Any

from actiontk.config.config_file import BASE
from actiontk.config.experiment import Experiment, read_experiment
from actiontk.config.literals import Config
from actiontk.config.merge import difference, merge
from actiontk.config.schema import CONFIG_KEYS, DEFAULTS


def as_standalone(experiment: Experiment) -> Config:
    """Spell a single stream out, except for the defaults."""
    (stream,) = experiment.streams.values()
    return _in_order(difference(DEFAULTS, merge(DEFAULTS, stream)) | _general(experiment))


def as_changes(outline: Config, experiment: Experiment) -> Config:
    """Add to ``outline``, which names a base or streams, only what makes it into ``experiment``."""
    start = read_experiment(outline)
    config = outline | _general(experiment)
    if BASE in outline:
        config = outline | difference(_general(start), _general(start) | _general(experiment))
    first, *others = _changes(start, experiment).values()
    if start.is_flat:
        return _in_order(config | first)
    # What all streams change alike is said once. Their schedules follow the epochs by themselves.
    alike = [key for key in first if all(other.get(key) == first[key] for other in others)]
    config |= {key: first[key] for key in alike if key != "param_scheduler"}
    dataset, *datasets = [stream["dataset"] for stream in experiment.streams.values()]
    if all(other == dataset for other in datasets) and any("dataset" in own for own in (first, *others)):
        config["dataset"] = dataset
    streams = dict(outline.get("streams", {}))
    for name, own in _changes(read_experiment(config), experiment).items():
        if own:
            streams[name] = ({BASE: streams[name]} if name in streams else {}) | _in_order(own)
    return _in_order(config | ({"streams": streams} if streams else {}))


def relative_to(folder: Path, config: Config) -> Config:
    """Name the files that a config refers to from ``folder``, so that they can be moved together."""

    def moved(item: Any) -> Any:
        if isinstance(item, str):
            return os.path.relpath(item, folder.resolve()) if os.path.isabs(item) else item
        if isinstance(item, list):
            return [moved(reference) for reference in item]
        return item | ({BASE: moved(item[BASE])} if BASE in item else {})

    streams = {name: moved(stream) for name, stream in config.get("streams", {}).items()}
    result: Config = moved(config)
    return result | ({"streams": streams} if streams else {})


def _changes(start: Experiment, target: Experiment) -> dict[str, Config]:
    return {name: difference(start.streams[name], stream) for name, stream in target.streams.items()}


def _general(experiment: Experiment) -> Config:
    values = {"fusion": experiment.fusion, "work_dir": experiment.work_dir}
    return {key: value for key, value in values.items() if value}


def _in_order(config: Config) -> Config:
    return {key: config[key] for key in (BASE, *CONFIG_KEYS) if key in config}
