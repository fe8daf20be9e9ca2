"""What stands in for scipy in a bundle, against scipy."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import optimize, special
from scipy.sparse.csgraph import shortest_path

from actiontk import Layout
from actiontk.utils import cheapest_pairs, log_softmax, sigmoid, softmax


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_probabilities_from_logits_of_any_size(dtype):
    logits = (np.random.default_rng(0).normal(size=(4, 5)) * [[0.1], [3], [100], [1e4]]).astype(dtype)
    with np.errstate(over="raise", invalid="raise"):
        assert sigmoid(logits).dtype == dtype
        assert sigmoid(logits) == pytest.approx(special.expit(logits), abs=1e-6)
        for axis in (0, -1):
            assert softmax(logits, axis) == pytest.approx(special.softmax(logits, axis), abs=1e-6)
            assert log_softmax(logits, axis) == pytest.approx(special.log_softmax(logits, axis), abs=1e-4)


def test_pairs_cost_the_least():
    rng = np.random.default_rng(0)
    for trial in range(400):
        costs = rng.normal(size=rng.integers(0, 9, 2))
        if trial % 2:  # With many ties.
            costs = costs.round()
        pairs = cheapest_pairs(costs)
        assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == min(costs.shape)
        least = costs[optimize.linear_sum_assignment(costs)].sum()
        assert sum(costs[pair] for pair in pairs) == pytest.approx(least)


@pytest.mark.parametrize("cost", [np.inf, np.nan])
def test_pairs_refuse_a_cost_that_is_not_finite(cost):
    with pytest.raises(ValueError, match="finite"):
        cheapest_pairs(np.array([[0, cost], [0, cost]]))


def test_distances_in_a_layout_with_loops_and_islands():
    rng = np.random.default_rng(0)
    for _ in range(50):
        bones = tuple(tuple(rng.choice(9, 2, replace=False).tolist()) for _ in range(9))
        layout = Layout("random", tuple("abcdefghi"), bones, centre=3)
        assert np.array_equal(layout.distances, shortest_path(layout.adjacency, unweighted=True, indices=3))


def test_what_a_bundle_may_use_loads_without_scipy():
    code = """
import sys
sys.modules["scipy"] = None
import actiontk
for registry in (actiontk.EXTRACTORS, actiontk.FUSIONS, actiontk.READERS, actiontk.TRANSFORMS):
    for name in registry.names():
        registry.get(name)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
