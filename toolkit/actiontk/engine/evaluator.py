"""The metric through which an mmengine runner hands over a split's scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import BaseMetric

from actiontk.engine.dist import gather
from actiontk.errors import RunError
from actiontk.evaluation.metrics import accuracies
from actiontk.evaluation.scores import Scores
from actiontk.loading.split_data import SplitData


class ScoreMetric(BaseMetric):
    """Gathers the probabilities of a split's clips, from every process, into ``scores``."""

    default_prefix = "accuracy"

    def __init__(self, split_data: SplitData) -> None:
        super().__init__()
        self._ids = [record.id for record in split_data.records]
        self._labels = split_data.samples.labels
        self._empty = split_data.empty
        self._classes = split_data.samples.metainfo["classes"]
        self.results: list[Any] = []
        self.scores: Scores

    def process(self, data_batch: Any, data_samples: Sequence[Any]) -> None:
        """Keep a batch's rows with their clips' indices."""
        self.results.append((data_batch.indices.numpy().copy(), torch.stack(list(data_samples)).numpy()))

    def evaluate(self, size: int) -> dict[str, float]:
        """Return the accuracies. mmengine would gather through a shared folder, and assume equal shares."""
        results, self.results = self.results, []
        metrics = self.compute_metrics([batch for share in gather(results) for batch in share])
        return {f"{self.prefix}/{name}": value for name, value in metrics.items()}

    def compute_metrics(self, results: list[Any]) -> dict[str, float]:
        """Put the rows in the order of the records."""
        indices, rows = map(np.concatenate, zip(*results, strict=True))
        order = indices.argsort()
        assert np.array_equal(indices[order], range(len(self._ids))), "Each clip is scored exactly once."
        rows = rows[order]
        rows[self._empty] = 1 / len(self._classes)
        try:
            self.scores = Scores(self._ids, self._labels, self._classes, rows)
        except ValueError as error:
            raise RunError(f"The model's output is unusable: {error}. Has training diverged?") from error
        return accuracies(self.scores)
