"""Means over the classes, in which a rare class counts as much as a common one."""

import statistics

from actiontk import Metric, Scores, evaluate


class MacroAverage(Metric):
    """The mean F1, precision and average precision of the classes that have clips."""

    def __call__(self, scores: Scores) -> dict[str, float]:
        """Return ``macro_f1``, ``macro_precision`` and ``mAP``."""
        classes = evaluate(scores)["per_class"].values()
        names = {"macro_f1": "f1", "macro_precision": "precision", "mAP": "average_precision"}
        return {name: statistics.fmean(row[key] for row in classes) for name, key in names.items()}
