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

from actiontk.apis.stream_data import check_sizes, list_splits, open_split_data, require_clips
from actiontk.config.experiment import flag_options
from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger, show_messages
from actiontk.data.dataset import Splits
from actiontk.data.identity import id_hashes
from actiontk.engine.dist import init_dist, run_on_rank0
from actiontk.engine.launch import Launcher
from actiontk.engine.trainer import score
from actiontk.errors import IncompatibleError, RunError, some
from actiontk.evaluation.scores import Scores
from actiontk.faults import friendly_errors
from actiontk.files import PathLike
from actiontk.loading.split_data import SplitData
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.result import Result, combine
from actiontk.runs.run import Run
from actiontk.runs.work_dir import WorkDir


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
        stack.enter_context(show_messages())
        stack.enter_context(friendly_errors())
        launcher = Launcher(stack.enter_context(init_dist(device)), gpus)
        trained = Run.open(run, stream)
        opened = trained.with_options(flag_options(cfg_options, data_root, batch_size))
        experiment = opened.experiment
        output = WorkDir(Path(work_dir or stack.enter_context(tempfile.TemporaryDirectory())).expanduser())
        run_on_rank0(partial(_require_empty, output))
        data = _test_data(opened, trained, str(launcher.device))
        run_on_rank0(lambda: stack.enter_context(output.locked()))
        run_on_rank0(partial(output.begin, experiment, resume=False))
        streams = launcher.run(partial(_score_streams, opened, data, output), experiment)

        def conclude() -> Result:
            for name, scores in streams.items():
                scores.save(output.stream(name).scores)
            result = combine(
                streams, experiment.fusion, opened.validation_scores, output.path if work_dir else None
            )
            result.save(output)
            return result

        return run_on_rank0(conclude)


test.__test__ = False  # type: ignore[attr-defined]  # Or pytest would collect it wherever it is imported.


def _require_empty(output: WorkDir) -> None:
    if output.occupied():
        raise RunError(f"{output.path} is not empty. Choose another --work-dir.")


def _test_data(run: Run, trained: Run, device: str) -> dict[str, SplitData]:
    specs = {name: StreamSpec(config) for name, config in run.experiment.streams.items()}
    streams = {}
    for name, splits in list_splits(specs).items():
        same_data = specs[name].config["dataset"] == trained.experiment.streams[name]["dataset"]
        splits = _without_training_clips(splits, run.checkpoints[name], same_data)
        specs[name].set_timing(run.checkpoints[name].meta.timing)
        require_clips(specs[name], splits, "test")
        streams[name] = specs[name], _relabelled(splits, run.checkpoints[name].meta.classes)
    data = {name: own["test"] for name, own in open_split_data(streams, device).items()}
    for name, split_data in data.items():
        check_sizes(specs[name], run.checkpoints[name].meta, [split_data])
    return data


def _without_training_clips(splits: Splits, checkpoint: Checkpoint, same_data: bool) -> Splits:
    """Leave out test clips that were trained on. In other data, an equal id may be another clip."""
    known = checkpoint.info.get("training_clips", id_hashes([]))  # An imported checkpoint has none.
    seen = torch.isin(id_hashes(splits.test), known).tolist()
    if not (ids := [record.id for record in itertools.compress(splits.test, seen)]):
        return splits
    found = f"{checkpoint.meta.stream}: {len(ids):,} of {len(seen):,} test clips"
    if same_data:
        logger.info(f"{found} were trained on, before the data changed, and are left out: {some(ids)}.")
        return replace(splits, test=[item for item, old in zip(splits.test, seen, strict=True) if not old])
    logger.info(
        f"Warning: {found} have a training clip's id. If they are the same clips, the score is too high."
    )
    return splits


def _score_streams(
    run: Run, data: Mapping[str, SplitData], output: WorkDir, device: torch.device
) -> dict[str, Scores]:
    return {
        name: score(run.checkpoints[name], split_data, output.stream(name).path, device)
        for name, split_data in data.items()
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
