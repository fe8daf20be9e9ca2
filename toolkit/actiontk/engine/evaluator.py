"""The metric through which an mmengine runner hands over a split's scores."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import BaseMetric
from mmengine.registry import METRICS as MMENGINE_METRICS

from actiontk.config.literals import Config
from actiontk.data.identity import group_names
from actiontk.engine.dist import gather
from actiontk.errors import ConfigError, RunError, suggest
from actiontk.evaluation.scores import Scores
from actiontk.loading.split_data import SplitData
from actiontk.models.task import Task
from actiontk.plugins.registries import METRICS

Figures = Callable[[Scores], dict[str, float]]
PREFIX = "accuracy"  # Hooks know the task's own figures as accuracy/NAME.


class ScoreMetric(BaseMetric):
    """Gathers the probabilities of a split's clips, from every process, into ``scores``."""

    default_prefix = PREFIX

    def __init__(self, split_data: SplitData, task: Task, others: Sequence[Figures] = ()) -> None:
        super().__init__()
        self._ids = [record.id for record in split_data.records]
        self._labels = split_data.samples.labels
        self._groups = group_names(split_data.records)
        self._empty = split_data.empty
        self._classes = split_data.samples.metainfo["classes"]
        self._task, self._others = task, others
        self.results: list[Any] = []
        self.scores: Scores

    def process(self, data_batch: Any, data_samples: Sequence[Any]) -> None:
        """Keep a batch's rows with their clips' indices."""
        self.results.append((data_batch.indices.numpy().copy(), torch.stack(list(data_samples)).numpy()))

    def evaluate(self, size: int) -> dict[str, float]:
        """Return the figures. mmengine would gather through a shared folder, and assume equal shares."""
        results, self.results = self.results, []
        return self.compute_metrics([batch for share in gather(results) for batch in share])

    def compute_metrics(self, results: list[Any]) -> dict[str, float]:
        """Put the rows in the order of the records, and evaluate them."""
        indices, rows = map(np.concatenate, zip(*results, strict=True))
        order = indices.argsort()
        assert np.array_equal(indices[order], range(len(self._ids))), "Each clip is scored exactly once."
        rows = rows[order]
        rows[self._empty] = self._task.neutral(len(self._classes))
        try:
            self.scores = Scores(self._ids, self._labels, self._classes, rows, self._groups)
        except ValueError as error:
            raise RunError(f"The model's output is unusable: {error}. Has training diverged?") from error
        return self._figures(self.scores)

    def names(self) -> list[str]:
        """Find the figures' names, by evaluating guesses."""
        guesses = np.random.default_rng(0).dirichlet(np.ones(len(self._classes)), len(self._ids))
        return list(self._figures(Scores(self._ids, self._labels, self._classes, guesses, self._groups)))

    def _figures(self, scores: Scores) -> dict[str, float]:
        figures = {f"{PREFIX}/{name}": value for name, value in self._task.evaluate(scores).items()}
        for metric in self._others:
            figures |= {name: float(value) for name, value in metric(scores).items()}
        return figures


def build_evaluator(stream: Config, key: str = "val_evaluator") -> list[Figures]:
    """Build the metrics that an evaluator lists: actiontk's, or those registered with mmengine."""
    configs = stream.get(key) or []
    metrics: list[Figures] = []
    for config in [configs] if isinstance(configs, dict) else configs:
        name = str(config.get("type"))
        if name in METRICS or name not in MMENGINE_METRICS.module_dict:
            metrics.append(METRICS.build(config))
            continue
        try:
            metrics.append(partial(_evaluate_with_mmengine, MMENGINE_METRICS.build(config)))
        except (ValueError, TypeError, AssertionError) as error:
            raise ConfigError(f"{key}'s {name} is wrong: {error}") from error
    return metrics


def _evaluate_with_mmengine(metric: BaseMetric, scores: Scores) -> dict[str, float]:
    """Give the metric every clip, under the keys that MMAction2's metrics read."""
    metric.dataset_meta = {"classes": list(scores.classes)}
    metric.results.clear()
    pairs = zip(torch.tensor(scores.probabilities), torch.tensor(scores.labels)[:, None], strict=True)
    samples = [
        {"pred_score": row, "pred_label": row.argmax(0, keepdim=True), "gt_label": label}
        for row, label in pairs
    ]
    metric.process(None, samples)
    prefix = f"{metric.prefix}/" if metric.prefix else ""
    figures = metric.compute_metrics(metric.results)
    return {
        prefix + name: float(value)
        for name, value in figures.items()
        if isinstance(value, Real) or getattr(value, "ndim", None) == 0
    }


def best_metric(stream: Config, names: Collection[str]) -> str | None:
    """Return the figure, out of ``names``, by which ``save_best`` chooses. ``auto`` is the first."""
    name = stream["default_hooks"]["checkpoint"].get("save_best")
    if not name:
        return None
    if name == "auto":
        return next(iter(names))
    for candidate in (name, f"{PREFIX}/{name}"):
        if candidate in names:
            return str(candidate)
    choices = [known.removeprefix(f"{PREFIX}/") for known in names]
    raise ConfigError(f"save_best cannot choose by {name!r}. {suggest(name, choices)}")


def check_monitors(stream: Config, watchers: Sequence[Config], names: Collection[str]) -> None:
    """Refuse to choose a checkpoint, to stop or to lower the rate by a figure that validation lacks."""
    best_metric(stream, names)
    for watcher in watchers:
        is_builtin = watcher["type"].startswith(("EarlyStoppingHook", "ReduceOnPlateau"))
        if "monitor" not in watcher and not is_builtin:  # A subclass may have a default of its own.
            continue
        monitor = watcher.get("monitor")
        if monitor not in names:
            raise ConfigError(f"{watcher['type']} cannot monitor {monitor!r}. {suggest(str(monitor), names)}")
