"""A fusion whose weights and temperatures are fitted on a validation split."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from actiontk import Fusion, Probabilities
from actiontk.utils import at_least
from actiontk_zoo.fusions.rules import log_probabilities


class FittedSum(Fusion):
    """A weighted sum of calibrated streams, fitted on validation scores and never on test scores.

    It finds a weight and a temperature for each stream that make the validation labels most likely.

    Args:
        prior: The pull towards SoftmaxSum's equal weights and unit temperatures. It matters only while there
            are few validation clips.
    """

    needs_validation = True

    def __init__(self, prior: float = 1.0) -> None:
        at_least(0, prior=prior)
        self.prior = prior

    def set_streams(self, names: Sequence[str]) -> None:
        """Start from SoftmaxSum."""
        self.names = names
        self.parameters = np.zeros((2, len(names)))  # Logits of the weights; logarithms of the temperatures.

    def fit(self, probabilities: Probabilities, labels: NDArray[np.int64]) -> dict[str, Any]:
        """Minimise the negative log-likelihood."""
        logs, clips = log_probabilities(probabilities), np.arange(len(labels))

        def cost(flat: NDArray[np.float64]) -> float:
            true_class = _weighted_logs(logs, flat.reshape(2, -1))[:, clips, labels]
            total = self.prior * flat @ flat / 2 - special.logsumexp(true_class, axis=0).sum()
            return float(total) / len(labels)

        start = self.parameters.ravel()
        best = optimize.minimize(cost, start, method="L-BFGS-B", bounds=[(-8, 8)] * len(start))
        self.parameters = best.x.reshape(2, -1)
        fitted = {"weights": special.softmax(self.parameters[0]), "temperatures": np.exp(self.parameters[1])}
        return {
            key: dict(zip(self.names, values.round(4).tolist(), strict=True))
            for key, values in fitted.items()
        }

    def __call__(self, probabilities: Probabilities) -> Probabilities:
        """Sum the calibrated, weighted streams."""
        return np.asarray(np.exp(_weighted_logs(log_probabilities(probabilities), self.parameters)).sum(0))


def _weighted_logs(logs: Probabilities, parameters: NDArray[np.float64]) -> Probabilities:
    weights, temperatures = parameters[:, :, None, None]
    return np.asarray(
        special.log_softmax(weights, axis=0) + special.log_softmax(logs / np.exp(temperatures), axis=-1)
    )
