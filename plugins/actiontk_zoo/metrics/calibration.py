"""How far a model's confidence can be believed."""

import numpy as np

from actiontk import Metric, Scores
from actiontk.utils import at_least


class Calibration(Metric):
    """The expected calibration error and the log loss. Lower is better for both.

    Args:
        bins: The number of equal ranges of confidence in which it is compared with the accuracy.
    """

    def __init__(self, bins: int = 15) -> None:
        at_least(1, bins=bins)
        self.bins = bins

    def __call__(self, scores: Scores) -> dict[str, float]:
        """Return ``ece`` and ``log_loss``."""
        probabilities = scores.probabilities.astype(np.float64)
        confidence = probabilities.max(1)
        right = probabilities.argmax(1) == scores.labels
        bins = np.minimum(confidence * self.bins, self.bins - 1).astype(int)
        gaps = np.bincount(bins, confidence - right)
        of_true_class = probabilities[np.arange(len(right)), scores.labels]
        losses = -np.log(np.maximum(of_true_class, np.finfo(np.float32).tiny))
        return {"ece": float(np.abs(gaps).sum() / len(right)), "log_loss": float(losses.mean())}
