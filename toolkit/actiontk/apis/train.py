"""Train an experiment: check everything, then train and score each stream, then fuse."""

import gc
import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import torch

from actiontk.apis.preflight import check_experiment, check_fusable, check_validation, describe_model
from actiontk.apis.resolve import resolve
from actiontk.apis.stream_data import list_splits, open_split_data, require_clips
from actiontk.config.experiment import ConfigLike, Experiment, flag_options
from actiontk.config.stream_spec import naming_stream
from actiontk.console import logger, show_messages
from actiontk.data.dataset import Splits
from actiontk.data.identity import digest
from actiontk.engine.dist import gather, init_dist, run_on_rank0
from actiontk.engine.initial_weights import starting_model
from actiontk.engine.launch import Launcher
from actiontk.engine.resume import check_scored_clips, last_checkpoint
from actiontk.engine.trainer import StreamJob
from actiontk.errors import ConfigError, RunError, some
from actiontk.evaluation.scores import Scores
from actiontk.faults import friendly_errors
from actiontk.files import PathLike
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.result import Result, combine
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
        load_from: A run, a stream's folder or a checkpoint to fine-tune. Other classes get a new head.
        stream: Train only this stream. Fusion follows once all the streams are finished.
        cfg_options: Overrides, such as ``{"model.backbone.width": 32}``.
    """
    options = flag_options(cfg_options, data_root, batch_size, epochs, seed)
    if load_from:
        options["load_from"] = os.path.abspath(os.path.expanduser(load_from))
    advice = ""
    with ExitStack() as stack:
        stack.enter_context(show_messages())
        stack.enter_context(friendly_errors(lambda: advice))
        launcher = Launcher(stack.enter_context(init_dist(device)), gpus)
        experiment = resolve(config, options, device)
        wanted = [experiment.stream_name(stream)] if stream else list(experiment.streams)
        found = run_on_rank0(partial(_find_work_dir, experiment, work_dir, resume))
        # A run to continue is locked before it is read. A new one leaves nothing behind if a check fails.
        earlier = run_on_rank0(lambda: found if found and found.occupied() else None)
        finished = run_on_rank0(lambda: _take_over(earlier, wanted, stack) if earlier else [])
        jobs = _prepare(experiment, wanted, finished, earlier, launcher) if finished != wanted else {}
        run = found or run_on_rank0(partial(WorkDir.create, experiment.name))
        if not earlier:
            run_on_rank0(lambda: stack.enter_context(run.locked()))
        run_on_rank0(partial(run.begin, experiment, resume=bool(earlier)))
        advice = f"To continue, repeat the command with --work-dir {shlex.quote(str(run.path))} --resume."
        for name in finished:
            logger.info(f"{name}  already finished")
        if jobs:
            launcher.run(partial(_run_jobs, jobs, run), experiment)
        return run_on_rank0(partial(_conclude, experiment, run, wanted[0]))


def _find_work_dir(experiment: Experiment, given: PathLike | None, resume: bool) -> WorkDir | None:
    """Return the folder that was chosen or is to be resumed; or None if a new one is to be made."""
    if chosen := given or experiment.work_dir:
        run = WorkDir(Path(chosen).expanduser())
    elif not (resume and (latest := WorkDir.latest(experiment.name))):
        return None
    else:
        run = latest
    run.check_usable(experiment, resume)
    return run


def _take_over(run: WorkDir, streams: Sequence[str], stack: ExitStack) -> list[str]:
    """Lock a run until ``stack`` closes, and return those of the streams that it has finished."""
    stack.enter_context(run.locked())
    return [name for name in streams if run.stream(name).scores.exists()]


def _prepare(
    experiment: Experiment,
    names: Sequence[str],
    finished: Sequence[str],
    run: WorkDir | None,
    launcher: Launcher,
) -> dict[str, StreamJob]:
    """Check the config, the data and the starting weights of these streams, the quickest checks first."""
    specs = {name: own for name, own in check_experiment(experiment).items() if name in names}
    splits = list_splits(specs)
    for name, spec in specs.items():
        require_clips(spec, splits[name], "train", "test")
        with naming_stream(name, experiment):
            check_validation(experiment, spec, splits[name])
            _check_scale(spec.config, launcher)
    check_fusable(splits)
    saved = run_on_rank0(partial(_progress, experiment, run, splits, finished)) if run else {}
    specs = {name: own for name, own in specs.items() if name not in finished}
    data = open_split_data({name: (spec, splits[name]) for name, spec in specs.items()}, str(launcher.device))
    _check_agreement(
        experiment, [digest(split_data.records) for own in data.values() for split_data in own.values()]
    )
    jobs = {}
    for name, spec in specs.items():
        with naming_stream(name, experiment):
            meta = describe_model(name, spec, splits[name], data[name])
            jobs[name] = StreamJob(meta, data[name], saved.get(name) or starting_model(meta))
    return jobs


def _progress(
    experiment: Experiment, run: WorkDir, splits: dict[str, Splits], finished: Sequence[str]
) -> dict[str, Checkpoint | None]:
    """Return the checkpoints to continue from, and refuse data that has changed since the run began."""
    saved = {name: last_checkpoint(run.stream(name), own) for name, own in splits.items()}
    for name in experiment.streams:
        check_scored_clips(run.stream(name), next(iter(splits.values())))
    return {name: own for name, own in saved.items() if name not in finished}


def _check_scale(config: Mapping[str, Any], launcher: Launcher) -> None:
    if (clips := config["train_dataloader"]["batch_size"]) < launcher.processes:
        raise ConfigError(
            f"{launcher.processes} processes cannot share a batch of {clips}. Raise --batch-size."
        )
    if config.get("sync_bn") and launcher.processes > 1 and launcher.device.type == "cpu":
        raise ConfigError("sync_bn needs GPUs: torch has no synchronised batch normalisation for the CPU.")


def _check_agreement(experiment: Experiment, digests: list[str]) -> None:
    """Refuse processes that would average the gradients of different experiments."""
    own = [
        {key: value for key, value in stream.items() if key != "dataset"}
        for stream in experiment.streams.values()
    ]
    if any(other != (own, digests) for other in gather((own, digests))):
        raise RunError("The processes of this job have different configs or different clips.")


def _run_jobs(jobs: dict[str, StreamJob], run: WorkDir, device: torch.device) -> None:
    for name in list(jobs):
        jobs.pop(name).run(run.stream(name), device)
        if device.type == "cuda":
            gc.collect()  # A runner and its loops refer to each other, and would keep the GPU's memory.


def _conclude(experiment: Experiment, run: WorkDir, trained: str) -> Result:
    folders = {name: run.stream(name) for name in experiment.streams}
    finished = {
        name: Scores.load(folder.scores) for name, folder in folders.items() if folder.scores.exists()
    }
    if waiting := [name for name in folders if name not in finished]:
        logger.info(f"Not fused yet: {some(waiting)} must be trained too, with --resume.")
        result = Result(finished, finished[trained], None, run.path)
    else:
        result = combine(
            finished, experiment.fusion, {name: f.val_scores for name, f in folders.items()}, run.path
        )
    result.save(run)
    return result
