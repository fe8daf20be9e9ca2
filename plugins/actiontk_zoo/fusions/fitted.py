"""Fusions that are fitted on predictions for clips that the streams did not train on."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from actiontk import Fusion, Probabilities
from actiontk.utils import at_least, log_softmax, softmax
from actiontk_zoo.fusions.rules import log_probabilities

_MAX_WEIGHT = 20.0
_RARE = 2  # A class is rare if the largest has at least this many times its clips.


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
            total = self.prior * flat @ flat / 2 - np.logaddexp.reduce(true_class).sum()
            return float(total) / len(labels)

        start = self.parameters.ravel()
        self.parameters = _minimise(cost, start, bounds=[(-8, 8)] * len(start)).reshape(2, -1)
        fitted = {"weights": softmax(self.parameters[0]), "temperatures": np.exp(self.parameters[1])}
        return {key: dict(zip(self.names, values.tolist(), strict=True)) for key, values in fitted.items()}

    def restore(self, fitted: Mapping[str, Any]) -> None:
        """Take up the weights and the temperatures."""
        values = [[fitted[key][name] for name in self.names] for key in ("weights", "temperatures")]
        self.parameters = log_probabilities(np.array(values, float))

    def __call__(self, probabilities: Probabilities) -> Probabilities:
        """Sum the calibrated, weighted streams."""
        return np.asarray(np.exp(_weighted_logs(log_probabilities(probabilities), self.parameters)).sum(0))


class FittedProduct(Fusion):
    """A product of the streams' probabilities, each raised to a fitted weight of 0 or more.

    The weights make the held-out labels most likely, with every class counting alike. A stream that is no
    better than a guess gets about 0, and one that gives equal probabilities for a clip has no say on it.
    Models overlook a class of few clips even when training is balanced, so where there is such a class, one
    more weight is fitted, on each class's rarity.

    Args:
        folds: Without a validation split, each stream is trained this many more times, to predict the
            training clips that it has not seen.
        prior: The pull towards equal weights. It matters only while there are few clips.
    """

    needs_validation = True

    def __init__(self, folds: int = 4, prior: float = 1.0) -> None:
        at_least(2, folds=folds)
        at_least(0, prior=prior)
        self.folds = folds
        self.prior = prior

    def set_streams(self, names: Sequence[str]) -> None:
        """Start from equal weights."""
        self.names = names
        self.weights = np.full(len(names), 1 / len(names))
        self.offsets = np.zeros(1)  # Added to each class's logit.

    def fit(self, probabilities: Probabilities, labels: NDArray[np.int64]) -> dict[str, Any]:
        """Minimise the negative log-likelihood. If no stream beats a guess, the weights stay equal."""
        logs = log_probabilities(probabilities)
        speaks = np.ptp(logs, axis=-1) > 0  # streams x clips
        judged, useful = speaks.any(axis=0), speaks.any(axis=1)
        counts = np.maximum(np.bincount(labels, minlength=logs.shape[-1]), 1)
        rarity = np.log(counts.max() / counts)
        if judged.any():
            terms = np.concatenate([logs, np.broadcast_to(rarity, logs[:1].shape)])[:, judged]
            start = np.append(useful / useful.sum(), 0)
            free = np.append(useful, counts.max() >= _RARE * counts.min())
            best = self._best_weights(terms, labels[judged], start, free)
            if best[:-1].any():
                self.weights, self.offsets = best[:-1], best[-1] * rarity
        fitted: dict[str, Any] = {"weights": dict(zip(self.names, self.weights.tolist(), strict=True))}
        if self.offsets.any():
            fitted["offsets"] = self.offsets.tolist()
        return fitted

    def restore(self, fitted: Mapping[str, Any]) -> None:
        """Take up the weights, and the classes' offsets if there are any."""
        self.weights = np.array([fitted["weights"][name] for name in self.names], float)
        self.offsets = np.array(fitted.get("offsets", [0]), float)

    def __call__(self, probabilities: Probabilities) -> Probabilities:
        """Multiply the weighted streams."""
        logits = np.tensordot(self.weights, log_probabilities(probabilities), axes=1) + self.offsets
        return np.asarray(softmax(logits))

    def _best_weights(
        self, terms: NDArray[np.float64], labels: NDArray[np.int64], start: NDArray[Any], free: NDArray[Any]
    ) -> NDArray[np.float64]:
        """Weight terms x clips x classes into logits. A weight that is not ``free`` stays 0."""
        truth = np.eye(terms.shape[-1])[labels]
        counts = np.bincount(labels)
        importance = (len(labels) / np.count_nonzero(counts) / counts[labels])[:, None]

        def cost(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            fused = log_softmax(np.tensordot(weights, terms, axes=1))
            loss = self.prior * ((weights - start) ** 2).sum() / 2 - (importance * fused * truth).sum()
            errors = importance * (np.exp(fused) - truth)
            return float(loss), self.prior * (weights - start) + np.tensordot(terms, errors, axes=2)

        bounds = [(0, _MAX_WEIGHT if each else 0) for each in free]
        return _minimise(cost, start, jac=True, bounds=bounds)


def _minimise(cost: Callable[..., Any], start: NDArray[np.float64], **options: Any) -> NDArray[np.float64]:
    from scipy.optimize import minimize  # A bundle runs without scipy, and never fits.

    return np.asarray(minimize(cost, start, method="L-BFGS-B", **options).x)


def _weighted_logs(logs: Probabilities, parameters: NDArray[np.float64]) -> Probabilities:
    weights, temperatures = parameters[:, :, None, None]
    return np.asarray(log_softmax(weights, axis=0) + log_softmax(logs / np.exp(temperatures)))
