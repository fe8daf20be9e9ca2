"""Score a finished run, on its own test split or on other data."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from actiontk.apis.figures import metrics_for_testing, with_figures
from actiontk.apis.preflight import check_sizes, note_drawn_split
from actiontk.apis.recordings import make_timelines, with_timeline_figures
from actiontk.apis.stream_data import (
    list_splits,
    missing_ids,
    open_split_data,
    read_as_in_training,
    require_clips,
)
from actiontk.config.experiment import flag_options
from actiontk.config.stream_spec import StreamSpec
from actiontk.console import show_messages
from actiontk.data.dataset import Splits, has_recordings
from actiontk.data.names import fold_name
from actiontk.engine.dist import init_dist, run_on_rank0
from actiontk.engine.launch import Launcher
from actiontk.engine.trainer import score
from actiontk.errors import IncompatibleError, RunError, some
from actiontk.evaluation.scores import Scores
from actiontk.faults import friendly_errors
from actiontk.files import PathLike
from actiontk.inference.run_predictor import load_run
from actiontk.loading.split_data import SplitData
from actiontk.runs.leaks import Seen, describe_split, leave_out_seen
from actiontk.runs.lineage import read_lineage
from actiontk.runs.notes import collect_notes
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
    skip_bad_clips: bool = False,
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
        skip_bad_clips: Leave out the clips that cannot be used, and count them in the result.
        cfg_options: Overrides, such as ``{"test_pipeline.UniformSample.views": 10}``.
    """
    options = flag_options(cfg_options, data_root, batch_size)
    if skip_bad_clips:
        options["skip_bad_clips"] = True
    with ExitStack() as stack:
        stack.enter_context(show_messages())
        stack.enter_context(friendly_errors())
        notes = stack.enter_context(collect_notes())
        launcher = Launcher(stack.enter_context(init_dist(device)), gpus)
        trained = Run.open(run, stream)
        opened = trained.with_options(options)
        experiment = opened.experiment
        output = WorkDir(Path(work_dir or stack.enter_context(tempfile.TemporaryDirectory())).expanduser())
        run_on_rank0(partial(_require_empty, output))
        fusion = run_on_rank0(opened.stored_fusion)
        data, splits, summary = _test_data(opened, trained, str(launcher.device))
        run_on_rank0(lambda: stack.enter_context(output.locked()))
        run_on_rank0(partial(_require_empty, output))
        run_on_rank0(partial(output.begin, experiment))
        streams = launcher.run(partial(_score_streams, opened, data, output), experiment)

        def conclude() -> Result:
            for name, scores in streams.items():
                scores.save(output.stream(name).scores)
            result = with_figures(combine(streams, fusion), experiment.streams, opened.validation_scores)
            scored = next(iter(data.values())).records
            if has_recordings(scored):
                timelines = make_timelines(load_run(opened, launcher.device), splits, scored)
                result = with_timeline_figures(result, timelines)
            untested = {"untested_classes": result.scores.untested_classes()}
            result = result.with_details(data=summary | untested, notes=list(notes))
            result = replace(result, work_dir=output.path if work_dir else None)
            result.save(output)
            return result

        return run_on_rank0(conclude)


test.__test__ = False  # type: ignore[attr-defined]  # Or pytest would collect it wherever it is imported.


def _require_empty(output: WorkDir) -> None:
    if output.occupied():
        raise RunError(f"{output.path} is not empty. Choose another --work-dir.")


def _test_data(run: Run, trained: Run, device: str) -> tuple[dict[str, SplitData], Splits, dict[str, Any]]:
    """Read each stream's test clips, less those trained on. Also return the listing and a summary."""
    specs = {name: StreamSpec(config) for name, config in run.experiment.streams.items()}
    skipped: list[str] = []
    listed, seen = list_splits(specs, skipped=skipped), Seen()
    for name, spec in specs.items():
        require_clips(spec, listed[name], "test")
        lineage, dataset = read_lineage(trained.checkpoints[name]), spec.config["dataset"]
        restored = lineage[-1].restore_sides(listed[name], dataset) if lineage else listed[name]
        if restored.test:
            listed[name] = restored
        for generation in lineage:
            seen.add(listed[name], dataset, generation)
    everything = next(iter(listed.values()))
    listed, left_out = leave_out_seen(listed, seen, redraw=False)
    streams = {}
    for name, spec in specs.items():
        meta = run.checkpoints[name].meta
        spec.set_timing(meta.timing)
        read_as_in_training(spec, meta)
        metrics_for_testing(spec.config)  # A mistake in them shows before the scoring, not after it.
        streams[name] = spec, _relabelled(listed[name], meta.classes)
    data = open_split_data(streams, device)
    for name, spec in specs.items():
        check_sizes(spec, run.checkpoints[name].meta, data[name].values())
    first = next(iter(specs))
    note_drawn_split(listed[first])
    summary = describe_split(listed[first], seen) | {
        "untrained_classes": run.checkpoints[first].info.get("untrained_classes", []),
        "left_out": left_out | {"bad": len(skipped) + len(missing_ids(streams, data))},
    }
    return {name: own["test"] for name, own in data.items()}, everything, summary


def _score_streams(
    run: Run, data: Mapping[str, SplitData], output: WorkDir, device: torch.device
) -> dict[str, Scores]:
    return {
        name: score(run.checkpoints[name], split_data, output.stream(name).path, device)
        for name, split_data in data.items()
    }


def _relabelled(splits: Splits, classes: list[str]) -> Splits:
    """Return the test split with the model's class numbers, matched by name, or else by folded name."""
    folded = {fold_name(name): number for number, name in enumerate(classes)}
    numbers = {name: folded[fold_name(name)] for name in splits.classes if fold_name(name) in folded}
    numbers |= {name: number for number, name in enumerate(classes)}
    if unknown := sorted({splits.classes[record.label] for record in splits.test} - numbers.keys()):
        raise IncompatibleError(f"The data has classes that the model was not trained on: {some(unknown)}.")
    return Splits(
        classes, test=[replace(record, label=numbers[splits.classes[record.label]]) for record in splits.test]
    )
