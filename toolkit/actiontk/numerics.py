"""The few functions for which prediction would need scipy, at 110 MB in a bundle's environment."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def sigmoid[Float: np.floating[Any]](logits: NDArray[Float]) -> NDArray[Float]:
    """Return the logistic function, in a form that cannot overflow."""
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def log_softmax(logits: Floats, axis: int = -1) -> Floats:
    """Return the logarithms of probabilities that sum to 1 along an axis."""
    shifted = logits - logits.max(axis, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))


def softmax(logits: Floats, axis: int = -1) -> Floats:
    """Return probabilities that sum to 1 along an axis."""
    return np.exp(log_softmax(logits, axis))


def cheapest_pairs(costs: Floats) -> list[tuple[int, int]]:
    """Pair as many rows and columns as possible, at the least total cost."""
    if not np.isfinite(costs).all():
        raise ValueError("the costs must be finite")
    rows, columns = costs.shape
    if rows > columns:
        return sorted((row, column) for column, row in cheapest_pairs(costs.T))
    owners = np.full(columns, -1)  # Each column's row.
    prices = np.zeros(columns)  # With these added, every row holds its cheapest column.
    for row in range(rows):
        _add_row(row, costs, owners, prices)
    return sorted((row, column) for column, row in enumerate(owners.tolist()) if row >= 0)


def _add_row(row: int, costs: Floats, owners: NDArray[np.int_], prices: Floats) -> None:
    """Find the cheapest chain of swaps that ends in a free column, by Dijkstra's method, and make them."""
    distances = costs[row] + prices
    previous = np.full(len(owners), -1)  # The column whose owner would move to each.
    settled = np.zeros(len(owners), bool)
    while True:
        column = int(np.where(settled, np.inf, distances).argmin())
        if owners[column] < 0:
            break
        settled[column] = True
        offers = costs[owners[column]] + prices
        onward = distances[column] + offers - offers[column]
        shorter = ~settled & (onward < distances)
        distances[shorter], previous[shorter] = onward[shorter], column
    prices[settled] += distances[column] - distances[settled]
    while previous[column] >= 0:
        owners[column] = owners[previous[column]]
        column = previous[column]
    owners[column] = row
