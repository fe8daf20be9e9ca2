"""Score a finished run, on its own test split or on other data."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from actiontk.config.experiment import Experiment, flag_options
from actiontk.data.dataset import Splits
from actiontk.engine.blueprint import Blueprint
from actiontk.engine.checkpoint import Checkpoint
from actiontk.engine.device import select_device
from actiontk.engine.feeding import check_sizes, list_splits, open_feeds, require_clips
from actiontk.engine.results import Result, combine
from actiontk.engine.stream import score
from actiontk.engine.workdir import StreamDir, WorkDir
from actiontk.errors import DataError, IncompatibleError, RunError, some
from actiontk.files import PathLike


@dataclass(frozen=True)
class Run:
    """Trained streams, and the experiment that they make up."""

    experiment: Experiment
    checkpoints: dict[str, Checkpoint]

    @staticmethod
    def open(path: PathLike, stream: str | None = None) -> "Run":
        """Read a work directory, one stream's folder or a checkpoint. None of them gets to run code."""
        path = Path(path).expanduser()
        if not path.exists():
            raise DataError(f"There is no run or checkpoint at {path}.")
        fusion = None
        if path.is_file() or StreamDir(path).epochs():
            only = Checkpoint.load(path if path.is_file() else StreamDir(path).final())
            checkpoints = {only.card.stream: only}
        else:
            work_dir = WorkDir(path)
            fusion = work_dir.read_config().get("fusion")
            folders = work_dir.streams()
            if stream in folders:
                folders = {stream: folders[stream]}
            if waiting := [name for name, folder in folders.items() if not folder.scores.exists()]:
                raise RunError(
                    f"{path} has not finished {some(waiting)}. Resume it, or give a checkpoint's path."
                )
            checkpoints = {name: Checkpoint.load(folder.final()) for name, folder in folders.items()}
        for checkpoint in checkpoints.values():
            checkpoint.require_plugins()
        streams = {name: checkpoint.card.config for name, checkpoint in checkpoints.items()}
        experiment = Experiment(path.stem, streams, None if stream else fusion)
        if stream:
            experiment.stream_name(stream)
        return Run(experiment, checkpoints)

    def with_options(self, options: Mapping[str, Any]) -> "Run":
        """Apply overrides, such as another data set or more test views."""
        experiment = self.experiment.with_options(options).completed()
        checkpoints = {
            name: replace(checkpoint, card=replace(checkpoint.card, config=experiment.streams[name]))
            for name, checkpoint in self.checkpoints.items()
        }
        return Run(experiment, checkpoints)

    @property
    def validation_scores(self) -> dict[str, Path]:
        """Where each stream's validation scores are, if it has any."""
        return {
            name: StreamDir(checkpoint.path.parent).val_scores
            for name, checkpoint in self.checkpoints.items()
        }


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
