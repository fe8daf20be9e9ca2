"""BlazePose's own detector, which finds people by their heads and shoulders."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from actiontk import Frame
from actiontk.utils import sigmoid
from actiontk_zoo.extractors.blazepose.network import Network
from actiontk_zoo.extractors.blazepose.region import Floats, Region

_SIDE = 224
_GRIDS = ((28, 2), (14, 2), (7, 6))  # Cells along a side, and anchors in each cell.
_MIN_SCORE = 0.3  # Low, since the landmark model checks every candidate.
_SAME_FACE = 0.3  # The IoU from which two detections are merged.


class Candidate(NamedTuple):
    """Where a person may be, and how sure the detector is."""

    region: Region
    score: float


class BlazeDetector:
    """The detector in ``pose_detection.tflite``."""

    def __init__(self, path: Path) -> None:
        self._network = Network(path, outputs=[0, 1])
        self._anchors = _anchors()

    def __call__(self, frame: Frame, window: Region) -> list[Candidate]:
        """Return the candidates in a window of the frame, the surest first."""
        image = window.crop(frame, _SIDE, cv2.BORDER_CONSTANT).astype(np.float32) / 127.5 - 1
        rows, logits = self._network(image)
        scores = sigmoid(logits[:, 0])
        found = scores >= _MIN_SCORE
        scores = scores[found]
        # A row is six pairs: the face's centre, its size, the mid-hip, a point over the head and two more.
        pairs = rows[found].reshape(-1, 6, 2)
        points = pairs + self._anchors[found, np.newaxis]
        candidates = []
        for group in _groups(points[:, 0], pairs[:, 1], scores):
            merged = np.average(points[group], axis=0, weights=scores[group])
            hips, top = window.to_frame(merged[2:4], _SIDE)
            candidates.append(Candidate(Region.around(hips, top), float(scores[group[0]])))
        return candidates


def _anchors() -> Floats:
    """Return the centre of each anchor, in the input's pixels."""
    centres = []
    for cells, count in _GRIDS:
        rows, columns = np.divmod(np.arange(cells * cells), cells)
        grid = (np.column_stack([columns, rows]) + 0.5) * _SIDE / cells
        centres.append(np.repeat(grid, count, axis=0))
    return np.concatenate(centres, dtype=np.float32)


def _groups(centres: Floats, sizes: Floats, scores: Floats) -> list[list[int]]:
    """Gather the boxes that overlap the best one, then those that overlap the best of the rest, and so on."""
    low, high = centres - sizes / 2, centres + sizes / 2
    areas = sizes.prod(axis=1)
    remaining = np.argsort(-scores)
    groups = []
    while len(remaining):
        best, rest = remaining[0], remaining[1:]
        shared_low = np.maximum(low[best], low[rest])
        shared_high = np.minimum(high[best], high[rest])
        shared = (shared_high - shared_low).clip(min=0).prod(axis=1)
        same = shared > _SAME_FACE * (areas[best] + areas[rest] - shared)
        groups.append([int(best), *rest[same].tolist()])
        remaining = rest[~same]
    return groups
