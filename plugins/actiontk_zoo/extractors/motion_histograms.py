"""Histograms of motion on a grid, after Laptev et al. 2008 (HOF, HOG) and Dalal et al. 2006 (MBH)."""

import numpy as np

from actiontk_zoo.extractors.optical_flow import Map

SIDE = 32  # Regions are described at this size, in pixels.
GRID = 4
_DIRECTIONS = 8
_ANGLES = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
_UNIT_VECTORS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_NEXT_BIN = float(np.cos(_ANGLES[1]))
_TYPICAL_FLOW = 0.05  # Brings the histograms of flow to the size of the others.
_TINY = 1e-6

# Where each value of a cell goes in a mirror. The cell holds the directions of the flow, of the gradient
# of its x, of the gradient of its y and of the picture's edges, and then brightening and darkening.
_MIRROR_X = (_DIRECTIONS // 2 - np.arange(_DIRECTIONS)) % _DIRECTIONS
_MIRROR_Y = -np.arange(_DIRECTIONS) % _DIRECTIONS
_MIRRORED = np.concatenate([_MIRROR_X, 8 + _MIRROR_Y, 16 + _MIRROR_X, 24 + _MIRROR_X, [32, 33]])

CHANNELS = GRID * GRID * len(_MIRRORED)


def histograms(picture: Map, flow: Map, change: Map) -> Map:
    """Describe maps of time x ``SIDE`` x ``SIDE`` x channels, as time x ``GRID`` x ``GRID`` x values.

    All but the flow's own histograms are divided by their mean over the clip. Contrast then hardly
    matters, while speed still shows.
    """
    moving = np.sqrt(_length(flow))
    boundaries = [_directions(_gradient(flow[..., axis])) for axis in (0, 1)]
    edges = _directions(_gradient(picture[..., 0])) * moving
    lighter_and_darker = np.concatenate([change, -change], axis=-1).clip(min=0)
    light = np.sqrt(lighter_and_darker)
    parts = [_cells(_directions(flow)) / _TYPICAL_FLOW]
    for values in (np.concatenate(boundaries, axis=-1), edges, light):
        cells = _cells(values)
        parts.append(cells / (cells.mean() + _TINY))
    return np.asarray(np.sqrt(np.concatenate(parts, axis=-1)), np.float32)


def without_left_and_right(cells: Map) -> Map:
    """Make ``histograms`` the same for a clip and its mirror image.

    Each value has a counterpart in the other half of the grid. The larger of the two goes to the left half.
    """
    mirrored = cells[:, :, ::-1][..., _MIRRORED]
    larger = np.maximum(cells, mirrored)[:, :, : GRID // 2]
    smaller = np.minimum(cells, mirrored)[:, :, : GRID // 2]
    return np.concatenate([larger, smaller], axis=2)


def _length(vectors: Map) -> Map:
    return np.asarray(np.sqrt(vectors[..., :1] ** 2 + vectors[..., 1:] ** 2))


def _gradient(values: Map) -> Map:
    return np.stack([np.gradient(values, axis=2), np.gradient(values, axis=1)], axis=-1)


def _directions(vectors: Map) -> Map:
    """Share the square root of each vector's length between the two nearest of the directions."""
    length = _length(vectors)
    cosines = (vectors / (length + _TINY)).reshape(-1, 2) @ _UNIT_VECTORS
    shares = np.maximum(cosines - _NEXT_BIN, 0).reshape(*vectors.shape[:-1], _DIRECTIONS)
    return np.asarray(shares * (np.sqrt(length) / (1 - _NEXT_BIN)))


def _cells(values: Map) -> Map:
    """Average over the cells of the grid."""
    steps, cell = len(values), SIDE // GRID
    rows = values.reshape(steps, GRID, cell, -1).mean(2)
    return np.asarray(rows.reshape(steps, GRID, GRID, cell, -1).mean(3))
