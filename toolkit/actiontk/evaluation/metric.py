"""What a metric is."""

from abc import ABC, abstractmethod

from actiontk.evaluation.scores import Scores


class Metric(ABC):
    """Turns a split's scores into named figures."""

    @abstractmethod
    def __call__(self, scores: Scores) -> dict[str, float]:
        """Return the figures."""
