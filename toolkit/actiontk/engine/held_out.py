"""Held-out predictions of a stream's training clips, for a fusion that has no validation split."""

import copy
import shutil
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from actiontk.console import logger
from actiontk.data.content_hash import short_hash
from actiontk.data.folds import fold_numbers
from actiontk.data.identity import group_names
from actiontk.data.splitting import assign_folds
from actiontk.engine.dist import run_on_rank0
from actiontk.engine.initial_weights import starting_model
from actiontk.engine.trainer import StreamJob
from actiontk.evaluation.scores import Scores
from actiontk.loading.split_data import SplitData
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.work_dir import StreamDir


@dataclass(frozen=True)
class HeldOutJob:
    """Trains a stream once for each fold. ``clips`` are its training clips after the test pipeline."""

    job: StreamJob
    clips: SplitData
    count: int

    def run(self, folder: StreamDir, device: torch.device) -> None:
        """Save the pooled predictions as the stream's validation scores. Finished folds are not repeated."""
        resumed = isinstance(self.job.start, Checkpoint)
        if resumed and run_on_rank0(folder.val_scores.exists):
            return
        meta, labels = self.job.meta, self.clips.samples.labels
        folds = self._folds()
        logger.info(f"{meta.stream}  training on {folds.max() + 1} folds, for held-out predictions")
        # A clip that no model can be trained to judge keeps equal scores, which favour no stream.
        rows = np.full((len(labels), len(meta.classes)), 1 / len(meta.classes), np.float32)
        for fold in range(folds.max() + 1):
            train = np.flatnonzero(folds != fold)
            test = np.flatnonzero((folds == fold) & np.isin(labels, labels[train]))
            if len(train) > 1 and len(test):
                rows[test] = self._predict(train.tolist(), test.tolist(), folder, device).probabilities
        records = self.clips.records
        scores = Scores([record.id for record in records], labels, meta.classes, rows, group_names(records))
        run_on_rank0(partial(scores.save, folder.val_scores))

    def _folds(self) -> NDArray[np.int64]:
        """Return each clip's fold. If all the clips are of one group, they are dealt out singly."""
        records = self.clips.records
        folds = fold_numbers(records, self.count)
        if len(set(folds)) == 1:
            ids = [str(record.id) for record in records]
            fold_of = assign_folds([record.label for record in records], ids, self.count)
            folds = [fold_of[name] for name in ids]
        return np.array(folds)

    def _predict(self, train: list[int], test: list[int], folder: StreamDir, device: torch.device) -> Scores:
        job = self.job
        tested = [self.clips.records[row].id for row in test]
        key = short_hash(repr([job.meta.config, job.provenance["data_digest"], tested]))
        path = folder.folds / f"{key}.npz"
        saved = run_on_rank0(lambda: Scores.load(path) if path.exists() else None)
        if saved:
            return saved
        start = starting_model(job.meta) if isinstance(job.start, Checkpoint) else copy.deepcopy(job.start)
        data = {"train": job.data["train"].subset(train), "test": self.clips.subset(test)}
        scores = replace(job, data=data, start=start).fit_and_score(device)
        run_on_rank0(partial(scores.save, path))
        return scores


def remove_folds(folder: StreamDir) -> None:
    """Delete the folds' own scores, which only a resume needs."""
    run_on_rank0(partial(shutil.rmtree, folder.folds, ignore_errors=True))
