"""The windows of a frame in which the detector looks, and their order."""

import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from actiontk import Frame
from actiontk_zoo.extractors.blazepose.region import Box, Region

_LEVELS = 4
_OVERLAP = 0.25  # Of neighbouring tiles.
_SMALLEST_TILE = 112  # In pixels: half of the detector's input.
_THUMBNAIL = 160  # The longer side of the picture in which change is measured.
_DRIFT = 0.5  # Grey levels of change that every window gains in a frame, so that still ones get their turn.
# The detector often finds in a zoomed or tilted window a person whom it missed in the plain one.
_VARIATIONS = ((0.75, 0.0), (1.0, -0.5), (1.3, 0.0), (1.0, 0.5), (1.0, 0.0))  # Scale, and radians.


def pyramid(height: int, width: int) -> list[list[Region]]:
    """Cover a frame with squares: one for all of it, then tiles half as wide at each further level."""
    size: float = max(height, width)
    levels = [[Region(width / 2, height / 2, size)]]
    while len(levels) < _LEVELS and size / 2 >= _SMALLEST_TILE:
        size /= 2
        centres = itertools.product(_centres(height, size), _centres(width, size))
        levels.append([Region(x, y, size) for y, x in centres])
    return levels


def _centres(length: int, size: float) -> list[float]:
    """Space tiles evenly along one side of a frame."""
    if size >= length:
        return [length / 2]
    count = 1 + math.ceil((length - size) / (size * (1 - _OVERLAP)))
    return [float(centre) for centre in np.linspace(size / 2, length - size / 2, count)]


class Windows:
    """Hands out a pyramid's windows: the levels in turn, and in each the tile that has changed most."""

    def __init__(self, height: int, width: int) -> None:
        self.levels = pyramid(height, width)
        self._scale = _THUMBNAIL / max(height, width)
        self._thumbnail_size = (math.ceil(width * self._scale), math.ceil(height * self._scale))
        self._previous: Frame | None = None
        self._difference = np.zeros(self._thumbnail_size[::-1], np.float32)  # Since the last turn.
        self._change = {window: 0.0 for level in self.levels for window in level}
        self._variations = {window: itertools.cycle(_VARIATIONS) for window in self._change}
        self._turns = itertools.cycle(self.levels)

    def watch(self, frame: Frame, known: Sequence[Box]) -> None:
        """Note what changed since the last frame, outside the boxes of known people."""
        thumbnail = cv2.cvtColor(cv2.resize(frame, self._thumbnail_size), cv2.COLOR_RGB2GRAY)
        if self._previous is not None:
            self._difference += cv2.absdiff(thumbnail, self._previous)
        for box in known:
            self._difference[self._cells(box)] = 0
        self._difference += _DRIFT
        self._previous = np.asarray(thumbnail, np.uint8)

    def next(self) -> Region:
        """Return the window whose turn it is, zoomed or tilted in another way than last time."""
        for window in self._change:
            self._change[window] += float(self._difference[self._cells(window.box)].mean())
        self._difference[:] = 0
        window = max(next(self._turns), key=self._change.__getitem__)
        self._change[window] = 0
        scale, angle = next(self._variations[window])
        return Region(window.x, window.y, window.size * scale, angle)

    def busiest(self) -> tuple[float, float]:
        """Return the point around which the frame has changed most since the last turn."""
        x, y = cv2.minMaxLoc(cv2.GaussianBlur(self._difference, (0, 0), _THUMBNAIL / 20))[3]
        return x / self._scale, y / self._scale

    def _cells(self, box: Box) -> tuple[slice, slice]:
        left, top, right, bottom = (max(0.0, edge * self._scale) for edge in box)
        return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))
