"""Train an experiment: check everything, then train and score each stream, then fuse."""

import os
import shlex
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from actiontk.apis.preflight import note_drawn_split
from actiontk.apis.resolve import fetch_weights, resolve
from actiontk.apis.training.conclude import conclude
from actiontk.apis.training.find_run import data_roots, find_work_dir, is_data_gone
from actiontk.apis.training.full_model import use_full_model
from actiontk.apis.training.jobs import Jobs
from actiontk.apis.training.plan import History, Listing, Part, check_repeats, plan
from actiontk.config.experiment import ConfigLike, Experiment, flag_options
from actiontk.console import logger, show_messages
from actiontk.engine.dist import init_dist, run_on_rank0
from actiontk.engine.launch import Launcher
from actiontk.faults import friendly_errors
from actiontk.files import PathLike
from actiontk.runs.config_changes import check_resumable
from actiontk.runs.notes import collect_notes
from actiontk.runs.result import Result
from actiontk.runs.work_dir import WorkDir


def train(
    config: ConfigLike,
    *,
    work_dir: PathLike | None = None,
    data_root: PathLike | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    gpus: int = 1,
    resume: bool = False,
    load_from: PathLike | None = None,
    stream: str | None = None,
    folds: int | None = None,
    seeds: int = 1,
    skip_bad_clips: bool = False,
    cfg_options: Mapping[str, Any] | None = None,
) -> Result:
    """Train, test and fuse the streams of a config.

    Args:
        config: A config's path, a packaged config's name, a dict, or a folder or CSV file of clips.
        work_dir: Where the run is saved. By default, a new folder under ``work_dirs``.
        data_root: The data set's folder.
        epochs: The number of epochs. The learning-rate schedule is stretched to match.
        batch_size: Clips in a batch, over all processes.
        seed: The seed of the weights, the order of clips and the augmentation.
        device: ``cpu``, ``cuda`` or ``cuda:N``. By default, CUDA where there is one.
        gpus: The number of processes, each with a GPU of its own, or all on the CPU.
        resume: Skip the finished streams in ``work_dir``, and continue a partial one.
        load_from: A run, a stream's folder or a checkpoint to fine-tune.
        stream: Train only this stream. Fusion follows once all the streams are finished.
        folds: Cross-validate over all the clips, by group, and then train a last model on all of them.
        seeds: Train with this many seeds, counting up from ``seed``, and report their mean and spread.
        skip_bad_clips: Leave out the clips that cannot be used, and count them in the result.
        cfg_options: Overrides, such as ``{"model.backbone.width": 32}``.
    """
    check_repeats(folds, seeds)
    options = flag_options(cfg_options, data_root, batch_size, epochs, seed)
    if load_from:
        options["load_from"] = os.path.abspath(os.path.expanduser(load_from))
    if skip_bad_clips:
        options["skip_bad_clips"] = True
    advice = ""
    with ExitStack() as stack:
        stack.enter_context(show_messages())
        stack.enter_context(friendly_errors(lambda: advice))
        notes = stack.enter_context(collect_notes())
        launcher = Launcher(stack.enter_context(init_dist(device)), gpus)
        experiment = resolve(config, options, device)
        wanted = [experiment.stream_name(stream)] if stream else list(experiment.streams)
        run = run_on_rank0(partial(find_work_dir, experiment, work_dir, resume, wanted))
        # A run to continue is locked before it is read. A new one leaves nothing behind if a check fails.
        earlier = run if run and run_on_rank0(partial(run.check_usable, resume)) else None
        if earlier:
            run_on_rank0(lambda: stack.enter_context(earlier.locked()))
            experiment = run_on_rank0(partial(check_resumable, earlier, experiment, folds))
            if kept := run_on_rank0(partial(_result_without_data, earlier, experiment, folds or seeds)):
                return kept
        history = run_on_rank0(partial(History.of, experiment, earlier))
        parts = plan(experiment, Listing.of(experiment, wanted), history, folds, seeds)
        note_drawn_split(parts[0].splits)
        if not earlier:
            run_on_rank0(partial(fetch_weights, experiment, config))
        jobs = Jobs.prepare(parts[0], earlier, launcher)
        run = run or run_on_rank0(partial(WorkDir.create, experiment.name))
        if not earlier:
            run_on_rank0(lambda: stack.enter_context(run.locked()))
            run_on_rank0(partial(run.check_usable, resume=False))
        run_on_rank0(partial(run.begin, experiment, folds))
        advice = f"To continue, repeat the command with --work-dir {shlex.quote(str(run.path))} --resume."
        _train_part(parts[0], jobs, run, launcher)
        for part in parts[1:]:
            _train_part(part, Jobs.prepare(part, earlier, launcher), run, launcher)
        result = run_on_rank0(partial(conclude, parts, run, notes))
        return run_on_rank0(partial(use_full_model, parts, run, result, launcher.device))


def _result_without_data(run: WorkDir, experiment: Experiment, repeats: int) -> Result | None:
    """Return a finished run's result if its data is gone, so that nothing is left to check it against."""
    metrics = run.read_metrics()
    is_complete = list(metrics.get("streams", ())) == list(experiment.streams)
    is_gone = is_data_gone(experiment) and data_roots(experiment) == data_roots(run.read_experiment())
    if not (is_complete and is_gone and len(metrics.get("runs", [0])) == repeats):
        return None
    logger.info(f"{run.path} is already finished, and its data is no longer there.")
    return Result.load(run)


def _train_part(part: Part, jobs: Jobs, run: WorkDir, launcher: Launcher) -> None:
    folder = part.within(run)
    if part.folder or not part.splits.test:
        title = part.folder.replace(".", " ").capitalize() or "The last model"
        logger.info(f"{title}: {len(part.splits.train):,} training and {len(part.splits.test):,} test clips.")
    if part.folder:
        run_on_rank0(partial(folder.begin, part.experiment))
    run_on_rank0(partial(folder.add_bad_clips, jobs.bad_clips))
    for name in part.streams:
        if name not in jobs.streams:
            logger.info(f"{name}  already finished")
    if jobs.streams:
        launcher.run(partial(jobs.run, folder), part.experiment)
