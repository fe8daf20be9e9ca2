"""Score a finished run, on its own test split or on other data."""

import itertools
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from actiontk.config.experiment import flag_options
from actiontk.console import say
from actiontk.data.dataset import Splits
from actiontk.engine.blueprint import Blueprint
from actiontk.engine.checkpoint import Checkpoint
from actiontk.engine.faults import explained
from actiontk.engine.feeding import Feed, check_sizes, list_splits, open_feeds, require_clips
from actiontk.engine.identity import id_hashes
from actiontk.engine.launching import Launcher
from actiontk.engine.ranks import joined, on_first
from actiontk.engine.results import Result, combine
from actiontk.engine.run import Run
from actiontk.engine.stream import score
from actiontk.engine.workdir import WorkDir
from actiontk.errors import IncompatibleError, RunError, some
from actiontk.evaluation.scores import Scores
from actiontk.files import PathLike


def test(
    run: PathLike,
    *,
    work_dir: PathLike | None = None,
    data_root: PathLike | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    gpus: int = 1,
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
        gpus: The number of processes, each with a GPU of its own, or all on the CPU.
        stream: Score only this stream.
        cfg_options: Overrides, such as ``{"test_pipeline.UniformSample.views": 10}``.
    """
    with ExitStack() as stack:
        stack.enter_context(explained())
        launcher = Launcher(stack.enter_context(joined(device)), gpus)
        trained = Run.open(run, stream)
        opened = trained.with_options(flag_options(cfg_options, data_root, batch_size))
        experiment = opened.experiment
        output = WorkDir(Path(work_dir or stack.enter_context(tempfile.TemporaryDirectory())).expanduser())
        on_first(partial(_require_empty, output))
        feeds = _test_feeds(opened, trained)
        on_first(lambda: stack.enter_context(output.locked()))
        on_first(partial(output.begin, experiment, resume=False))
        streams = launcher.run(partial(_score_streams, opened, feeds, output), experiment)

        def conclude() -> Result:
            for name, scores in streams.items():
                scores.save(output.stream(name).scores)
            result = combine(
                streams, experiment.fusion, opened.validation_scores, output.path if work_dir else None
            )
            result.save(output)
            return result

        return on_first(conclude)


test.__test__ = False  # type: ignore[attr-defined]  # Or pytest would collect it wherever it is imported.


def _require_empty(output: WorkDir) -> None:
    if output.occupied():
        raise RunError(f"{output.path} is not empty. Choose another --work-dir.")


def _test_feeds(run: Run, trained: Run) -> dict[str, Feed]:
    blueprints = {name: Blueprint(config) for name, config in run.experiment.streams.items()}
    data = {}
    for name, splits in list_splits(blueprints).items():
        same_data = blueprints[name].config["dataset"] == trained.experiment.streams[name]["dataset"]
        splits = _without_training_clips(splits, run.checkpoints[name], same_data)
        require_clips(blueprints[name], splits, "test")
        data[name] = blueprints[name], _relabelled(splits, run.checkpoints[name].card.classes)
    feeds = {name: own["test"] for name, own in open_feeds(data).items()}
    for name, feed in feeds.items():
        check_sizes(blueprints[name], run.checkpoints[name].card, [feed])
    return feeds


def _without_training_clips(splits: Splits, checkpoint: Checkpoint, same_data: bool) -> Splits:
    """Leave out test clips that were trained on. In other data, an equal id may be another clip."""
    known = checkpoint.meta.get("training_clips", id_hashes([]))  # An imported checkpoint has none.
    seen = torch.isin(id_hashes(splits.test), known).tolist()
    if not (ids := [record.id for record in itertools.compress(splits.test, seen)]):
        return splits
    found = f"{checkpoint.card.stream}: {len(ids):,} of {len(seen):,} test clips"
    if same_data:
        say(f"{found} were trained on, before the data changed, and are left out: {some(ids)}.")
        return replace(splits, test=[item for item, old in zip(splits.test, seen, strict=True) if not old])
    say(f"Warning: {found} have a training clip's id. If they are the same clips, the score is too high.")
    return splits


def _score_streams(
    run: Run, feeds: Mapping[str, Feed], output: WorkDir, device: torch.device
) -> dict[str, Scores]:
    return {
        name: score(run.checkpoints[name], feed, output.stream(name).path, device)
        for name, feed in feeds.items()
    }


def _fold(name: str) -> str:
    return " ".join(name.casefold().split())


def _relabelled(splits: Splits, classes: list[str]) -> Splits:
    """Return the test split with the model's class numbers, matched by name, or else by folded name."""
    folded = {_fold(name): number for number, name in enumerate(classes)}
    numbers = {name: folded[_fold(name)] for name in splits.classes if _fold(name) in folded}
    numbers |= {name: number for number, name in enumerate(classes)}
    if unknown := sorted({splits.classes[record.label] for record in splits.test} - numbers.keys()):
        raise IncompatibleError(f"The data has classes that the model was not trained on: {some(unknown)}.")
    return Splits(
        classes, test=[replace(record, label=numbers[splits.classes[record.label]]) for record in splits.test]
    )
