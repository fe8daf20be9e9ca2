"""Top-k accuracy for any k, under the name that MMAction2's configs use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from actiontk import Metric, Scores
from actiontk.utils import at_least, suggest

_KNOWN = ("top_k_accuracy", "mean_class_accuracy")


class AccMetric(Metric):
    """The share of clips whose true class is among the best k, and the mean recall of the classes.

    Args:
        metric_list: top_k_accuracy, mean_class_accuracy, or both.
        metric_options: The values of k, as dict(top_k_accuracy=dict(topk=(1, 5))).
    """

    def __init__(
        self, metric_list: str | Sequence[str] = _KNOWN, metric_options: Mapping[str, Any] | None = None
    ) -> None:
        self.names = [metric_list] if isinstance(metric_list, str) else list(metric_list)
        for name in [*self.names, *(metric_options or {})]:
            if name not in _KNOWN:
                raise ValueError(f"it has no metric {name!r}. {suggest(name, _KNOWN)}")
        top_k = (metric_options or {}).get("top_k_accuracy", {}).get("topk", (1, 5))
        self.top_k = [top_k] if isinstance(top_k, int) else list(top_k)
        for k in self.top_k:
            at_least(1, topk=k)

    def __call__(self, scores: Scores) -> dict[str, float]:
        """Return ``topK`` for each k below the number of classes, and ``mean_class``."""
        ranked = np.argsort(-scores.probabilities, axis=1, kind="stable")
        places = (ranked == scores.labels[:, None]).argmax(1)
        figures = {}
        if "top_k_accuracy" in self.names:
            figures = {f"top{k}": float((places < k).mean()) for k in self.top_k if k < len(scores.classes)}
        if "mean_class_accuracy" in self.names:
            recalls = [(places[scores.labels == label] == 0).mean() for label in np.unique(scores.labels)]
            figures["mean_class"] = float(np.mean(recalls))
        return figures
