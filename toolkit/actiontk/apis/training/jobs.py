"""Turning a part of a plan into jobs that have passed every check, and running them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from actiontk.apis.preflight import describe_model, held_out_folds
from actiontk.apis.stream_data import HELD_OUT, missing_ids, open_split_data, read_as_in_training
from actiontk.apis.training.plan import Part
from actiontk.config.experiment import Experiment
from actiontk.config.stream_spec import naming_stream
from actiontk.data.content_hash import short_hash
from actiontk.engine.dist import gather, run_on_rank0
from actiontk.engine.held_out import HeldOutJob, remove_folds
from actiontk.engine.initial_weights import fetch_starting_weights, starting_model
from actiontk.engine.launch import Launcher
from actiontk.engine.resume import check_unchanged, last_checkpoints
from actiontk.engine.trainer import StreamJob
from actiontk.errors import ConfigError, RunError
from actiontk.runs.lineage import provenance
from actiontk.runs.work_dir import WorkDir


@dataclass(frozen=True)
class Jobs:
    """The streams that are left to train.

    Attributes:
        folds: The folds from which a fusion wants held-out predictions; 0 if it wants none.
        bad_clips: The ids of the clips that could not be read, and are left out.
    """

    streams: dict[str, StreamJob]
    folds: int
    bad_clips: set[str]

    @staticmethod
    def prepare(part: Part, earlier: WorkDir | None, launcher: Launcher) -> "Jobs":
        """Check a part against an earlier run of it, read its clips and load its starting weights."""
        experiment, run = part.experiment, earlier and part.within(earlier)
        saved = run_on_rank0(partial(last_checkpoints, run, experiment))
        streams = part.streams
        if run:
            run_on_rank0(partial(check_unchanged, run, experiment, saved, streams))
            finished = run_on_rank0(run.finished_streams)
            streams = {name: own for name, own in streams.items() if name not in finished}
        for name, (spec, _) in streams.items():
            with naming_stream(name, experiment):
                _check_scale(spec.config, launcher)
            if name in saved:
                read_as_in_training(spec, saved[name].meta)
            else:
                fetch_starting_weights(spec)
        # The last model of a cross-validation has the folds' predictions.
        wants_folds = any(splits.test and not splits.val for _, splits in streams.values())
        folds = held_out_folds(experiment) if wants_folds else 0
        data = open_split_data(streams, str(launcher.device), held_out=bool(folds))
        _check_agreement(experiment, part)
        jobs = {}
        for name, (spec, splits) in streams.items():
            with naming_stream(name, experiment):
                meta = describe_model(name, spec, splits, data[name])
                start = saved.get(name) or starting_model(meta)
            if name in saved:
                meta = replace(meta, reader=saved[name].meta.reader)
            own = provenance(splits, spec.kind, spec.config["dataset"], part.ancestors[name])
            jobs[name] = StreamJob(meta, data[name], start, own)
        return Jobs(jobs, folds, missing_ids(streams, data))

    def run(self, run: WorkDir, device: torch.device) -> None:
        """Take a trial step of every stream, and then train and score each."""
        for name, job in self.streams.items():
            self.streams[name] = job.tried(device)
        for name in list(self.streams):
            job, folder = self.streams.pop(name), run.stream(name)  # Popped, so that its memory is freed.
            if HELD_OUT in job.data:
                HeldOutJob(job, job.data[HELD_OUT], self.folds).run(folder, device)
            job.run(folder, device)
            remove_folds(folder)


def _check_scale(config: Mapping[str, Any], launcher: Launcher) -> None:
    clips = config["train_dataloader"]["batch_size"]
    if clips < launcher.processes:
        raise ConfigError(
            f"{launcher.processes} processes cannot share a batch of {clips}. Raise --batch-size."
        )


def _check_agreement(experiment: Experiment, part: Part) -> None:
    """Refuse processes that would average the gradients of different experiments."""
    configs = [stream | {"dataset": None} for stream in experiment.streams.values()]
    clips = [(record.id, record.label) for _, splits in part.streams.values() for record in splits.records]
    own = configs, short_hash(repr(clips))
    if any(other != own for other in gather(own)):
        raise RunError("The processes of this job have different configs or different clips.")
