"""Which data sets, backbones and heads work together."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from actiontk.config.compose.recipes import dataset_config, naming, outline_for_model
from actiontk.config.experiment import Experiment, load_experiment
from actiontk.config.stream_spec import StreamSpec
from actiontk.data.input_spec import InputSpec
from actiontk.errors import ActionTKError
from actiontk.files import PathLike
from actiontk.plugins.options import parameters
from actiontk.plugins.registries import BACKBONES, DATASETS, HEADS
from actiontk.plugins.registry import PluginRegistry


@dataclass(frozen=True)
class Cell:
    """One combination, and the reason if ``compose`` refuses it."""

    dataset: str
    backbone: str
    head: str
    possible: bool
    reason: str | None = None


def matrix(
    dataset: str | None, backbone: str | None, head: str | None, options: Mapping[str, Any]
) -> Iterator[Cell]:
    """Check every combination, or those with the named parts. It needs no data."""
    names = _names(DATASETS, dataset), _names(BACKBONES, backbone), _names(HEADS, head)
    # Most cells share their inputs or their model with another, and those are the slow parts to check.
    inputs: dict[str, tuple[InputSpec, InputSpec]] = {}
    working = set()
    for cell in itertools.product(*names):
        try:
            (stream,) = experiment_for(*cell, options).streams.values()
            spec = StreamSpec(stream)
            data = repr(
                [
                    spec.kind,
                    stream["dataset"],
                    stream.get("extractor"),
                    stream["train_pipeline"],
                    stream["test_pipeline"],
                ]
            )
            if data not in inputs:
                inputs[data] = spec.inputs()
            if (trial := (repr(stream["model"]), inputs[data])) not in working:
                spec.try_model(*inputs[data])
                working.add(trial)
        except ActionTKError as error:
            yield Cell(*cell, False, str(error))
        except Exception as error:  # A broken plugin spoils only its own cells.
            yield Cell(*cell, False, f"{type(error).__name__}: {error}")
        else:
            yield Cell(*cell, True)


def experiment_for(dataset: str, backbone: str, head: str, options: Mapping[str, Any]) -> Experiment:
    """Return one cell's experiment."""
    chosen = {"dataset": _dataset(dataset, options.get("dataset.root"))} | naming(
        backbone=backbone, head=head
    )
    return load_experiment(outline_for_model(backbone, head), chosen | dict(options))


def _names(registry: PluginRegistry[Any], chosen: str | None) -> list[str]:
    if chosen:
        registry.require(chosen)
    return [chosen] if chosen else registry.names()


def _dataset(name: str, root: PathLike | None) -> dict[str, Any]:
    """Name a data set. One that has no default folder gets a stand-in."""
    option = parameters(DATASETS.require(name)).get("root")
    return ({"root": f"data/{name}"} if option and option.default is option.empty else {}) | dataset_config(
        name, root
    )
