"""Fixed rules for combining streams."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from actiontk import Fusion, Probabilities
from actiontk.utils import softmax


def log_probabilities(probabilities: Probabilities) -> Probabilities:
    """Take logarithms, with a floor: a score that underflowed to zero must not veto a class."""
    return np.log(np.maximum(probabilities, np.finfo(np.float32).tiny))


class SoftmaxSum(Fusion):
    """Add the streams' probabilities, as SV-GCN does."""

    def __call__(self, probabilities: Probabilities) -> Probabilities:
        """Sum over the streams."""
        return np.asarray(probabilities.sum(0))


class WeightedSum(Fusion):
    """Add the streams' probabilities, each with a given weight.

    Args:
        weights: One for each stream, in order or by name. By default they are equal.
    """

    def __init__(self, weights: Sequence[float] | dict[str, float] | None = None) -> None:
        self._given = weights

    def set_streams(self, names: Sequence[str]) -> None:
        """Match the weights to the streams."""
        weights = [1.0] * len(names) if self._given is None else self._given
        if len(weights) != len(names) or (isinstance(weights, dict) and weights.keys() != set(names)):
            raise ValueError(f"give one weight for each stream ({', '.join(names)}), not {weights}")
        values = [weights[name] for name in names] if isinstance(weights, dict) else weights
        if not (
            all(isinstance(value, Real) and 0 <= float(value) < math.inf for value in values) and any(values)
        ):
            raise ValueError(
                f"weights must be finite numbers, not negative and not all zero, unlike {weights}"
            )
        self.weights = np.array(values, float)

    def __call__(self, probabilities: Probabilities) -> Probabilities:
        """Sum over the streams, with their weights."""
        return np.tensordot(self.weights, probabilities, axes=1)


class Product(Fusion):
    """Multiply the streams' probabilities, so that a class needs the support of all."""

    def __call__(self, probabilities: Probabilities) -> Probabilities:
        """Multiply over the streams, in logarithms so that nothing underflows."""
        return np.asarray(softmax(log_probabilities(probabilities).sum(0)))


class Max(Fusion):
    """Take each class's highest probability, so that the most confident stream decides."""

    def __call__(self, probabilities: Probabilities) -> Probabilities:
        """Take the maximum over the streams."""
        return np.asarray(probabilities.max(0))
