"""What a metric is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from numbers import Real

from actiontk.errors import PluginError
from actiontk.evaluation.scores import Scores

_RESERVED = {"clips", "classes", "per_class", "confusion", "top1_interval", "top1_std"}


class Metric(ABC):
    """Turns a split's scores into figures. A stream names it in ``val_evaluator`` or ``test_evaluator``."""

    @abstractmethod
    def __call__(self, scores: Scores) -> dict[str, float]:
        """Return the figures, by the names that they have in ``metrics.json`` and the table."""


def figures(scores: Scores, metrics: Iterable[Callable[[Scores], dict[str, float]]]) -> dict[str, float]:
    """Return the figures of several metrics. One that is not finite, which JSON cannot hold, is left out."""
    found: dict[str, float] = {}
    for metric in metrics:
        name, own = type(metric).__name__, metric(scores)
        if not (isinstance(own, Mapping) and all(isinstance(value, Real) for value in own.values())):
            raise PluginError(f"{name} must return a dict of numbers, not {own!r}.")
        for key, value in own.items():
            if key in _RESERVED or (key in found and found[key] != value):
                raise PluginError(f"{name} gives a figure named {key!r}, and another has that name.")
            if math.isfinite(value):
                found[str(key)] = float(value)
    return found
