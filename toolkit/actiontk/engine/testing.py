"""Score a finished run, on its own test split or on other data."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from actiontk.config.experiment import flag_options
from actiontk.data.dataset import Splits
from actiontk.engine.blueprint import Blueprint
from actiontk.engine.device import select_device
from actiontk.engine.feeding import check_sizes, list_splits, open_feeds, require_clips
from actiontk.engine.results import Result, combine
from actiontk.engine.run import Run
from actiontk.engine.stream import score
from actiontk.engine.workdir import WorkDir
from actiontk.errors import IncompatibleError, RunError, some
from actiontk.files import PathLike


def test(
    run: PathLike,
    *,
    work_dir: PathLike | None = None,
    data_root: PathLike | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    stream: str | None = None,
    cfg_options: Mapping[str, Any] | None = None,
) -> Result:
    """Score a work directory or a checkpoint on a test split. The run itself is never changed.

    Args:
        run: A work directory, a stream's folder or a checkpoint.
        work_dir: A new folder in which to save the scores and metrics.
        data_root: Another folder of the data set.
        batch_size: Clips in a batch.
        device: ``cpu``, ``cuda`` or ``cuda:N``. By default, CUDA where there is one.
        stream: Score only this stream.
        cfg_options: Overrides, such as ``{"dataset.protocol": "cross_subject"}``.
    """
    opened = Run.open(run, stream).with_options(flag_options(cfg_options, data_root, batch_size))
    target = select_device(device)
    blueprints = {name: Blueprint(config) for name, config in opened.experiment.streams.items()}
    with tempfile.TemporaryDirectory() as scratch:
        output = WorkDir(Path(work_dir or scratch).expanduser())
        if output.occupied():
            raise RunError(f"{output.path} is not empty. Choose another --work-dir.")
        data = {}
        for name, splits in list_splits(blueprints).items():
            require_clips(blueprints[name], splits, "test")
            data[name] = blueprints[name], _relabelled(splits, opened.checkpoints[name].card.classes)
        feeds = open_feeds(data)
        with output.claimed(opened.experiment, resume=False):
            streams = {}
            for name, checkpoint in opened.checkpoints.items():
                check_sizes(blueprints[name], checkpoint.card, feeds[name].values())
                streams[name] = score(checkpoint, feeds[name]["test"], output.stream(name).path, target)
                streams[name].save(output.stream(name).scores)
            result = combine(
                streams, opened.experiment.fusion, opened.validation_scores, output.path if work_dir else None
            )
            result.save(output)
    return result


test.__test__ = False  # type: ignore[attr-defined]  # Or pytest would collect it wherever it is imported.


def _relabelled(splits: Splits, classes: list[str]) -> Splits:
    """Return the test split with the model's class numbers, matched by name."""
    numbers = {name: number for number, name in enumerate(classes)}
    if unknown := sorted({splits.classes[record.label] for record in splits.test} - numbers.keys()):
        raise IncompatibleError(f"The data has classes that the model was not trained on: {some(unknown)}.")
    return Splits(
        classes, test=[replace(record, label=numbers[splits.classes[record.label]]) for record in splits.test]
    )
