"""The check of a metric."""

import math
from collections.abc import Sequence

import numpy as np

from actiontk.errors import PluginError
from actiontk.evaluation.metric import Metric, figures
from actiontk.evaluation.scores import Scores
from actiontk.plugins.registries import METRICS
from actiontk.testing.common import Component, config_of, require

_CLIPS_OF_A_CLASS = 8


def check_metric(metric: Component, classes: Sequence[str] = tuple("abcdef")) -> None:
    """Check a metric on random scores. ``classes`` is for a metric whose options name a class."""
    built = METRICS.build(config_of(metric))
    rng = np.random.default_rng(0)
    labels = np.arange(_CLIPS_OF_A_CLASS * len(classes)) % len(classes)
    probabilities = rng.dirichlet(np.ones(len(classes)), len(labels)).astype(np.float32)

    def scores(rows: Sequence[int]) -> Scores:
        return Scores([f"clip{row}" for row in rows], labels[list(rows)], classes, probabilities[list(rows)])

    everything = range(len(labels))
    given = scores(everything)
    first = _figures(built, given, "random scores")
    require(bool(first), "It gives no finite figure.")
    require(
        np.array_equal(given.probabilities, probabilities) and np.array_equal(given.labels, labels),
        "It changed the scores that it was given.",
    )
    _figures(built, scores([0]), "a split of one clip")
    _figures(built, scores(np.flatnonzero(labels > 0).tolist()), "a split that lacks a class")
    require(
        _agree(_figures(built, scores(everything), "random scores"), first),
        "Its figures vary. Keep no state between calls, and seed whatever is random.",
    )
    require(
        _agree(_figures(built, scores(rng.permutation(len(labels)).tolist()), "shuffled scores"), first),
        "Its figures depend on the order of the clips.",
    )


def _figures(metric: Metric, scores: Scores, case: str) -> dict[str, float]:
    try:
        return figures(scores, [metric])
    except PluginError as error:
        raise AssertionError(str(error)) from error
    except Exception as error:
        raise AssertionError(f"It fails on {case}: {error!r}. Return NaN for an undefined figure.") from error


def _agree(found: dict[str, float], expected: dict[str, float]) -> bool:
    if found.keys() != expected.keys():
        return False
    return all(math.isclose(found[name], expected[name], rel_tol=1e-5, abs_tol=1e-7) for name in expected)
