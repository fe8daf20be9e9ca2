"""A metric: from a split's scores to named figures."""

import numpy as np

from actiontk import Metric, Scores


class ExampleMetric(Metric):
    """The recall of the class that is recognised worst."""

    def __call__(self, scores: Scores) -> dict[str, float]:
        """Return the figures by their names in ``metrics.json``. A class may have no clips."""
        right = scores.probabilities.argmax(axis=1) == scores.labels
        recalls = [right[scores.labels == label].mean() for label in np.unique(scores.labels)]
        return {"worst_recall": float(min(recalls))}
