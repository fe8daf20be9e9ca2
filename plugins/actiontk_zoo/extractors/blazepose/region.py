"""The square of a frame that a network looks at."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from actiontk import Frame

Floats = NDArray[np.float32]
Box = tuple[float, float, float, float]  # Left, top, right and bottom, in pixels.

MARGIN = 1.25  # BlazePose was trained on squares this much wider than the circle around the person.
_STEP = 1 / 128  # Of a rounded region: a share of its side, and an angle in radians.


@dataclass(frozen=True)
class Region:
    """A square in a frame: its centre and side in pixels, and its clockwise rotation in radians."""

    x: float
    y: float
    size: float
    angle: float = 0.0

    @classmethod
    def around(cls, hips: Floats, top: Floats) -> "Region":
        """Return the region in which a person stands upright, from the mid-hip and a point over the head."""
        dx, dy = (top - hips).tolist()
        return cls(float(hips[0]), float(hips[1]), 2 * MARGIN * math.hypot(dx, dy), math.atan2(dx, -dy))

    def rounded(self) -> "Region":
        """Return the nearest region on a grid whose steps are under 1% of its side."""
        size = math.exp(_nearest(math.log(max(self.size, 1)), _STEP))
        x, y = _nearest(self.x, size * _STEP), _nearest(self.y, size * _STEP)
        return Region(x, y, size, _nearest(self.angle, _STEP))

    @property
    def box(self) -> Box:
        """The square's edges, if it were upright."""
        half = self.size / 2
        return self.x - half, self.y - half, self.x + half, self.y + half

    def crop(self, frame: Frame, side: int, border: int) -> Frame:
        """Return the region's pixels, ``side`` by ``side``. ``border`` is OpenCV's rule past the frame."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(frame, self._matrix(side), (side, side), flags=flags, borderMode=border)
        return np.asarray(crop, np.uint8)

    def to_frame(self, points: Floats, side: int) -> Floats:
        """Convert points, x and y along the last axis, from a crop's pixels to the frame's."""
        matrix = self._matrix(side)
        return np.asarray(points @ matrix[:, :2].T + matrix[:, 2], np.float32)

    def distance(self, other: "Region") -> float:
        """Return the distance between the two centres, as a share of the larger side."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.size, other.size)

    def size_change(self, other: "Region") -> float:
        """Return the absolute logarithm of the ratio of the two sides."""
        return abs(math.log(self.size / other.size))

    def _matrix(self, side: int) -> NDArray[np.float64]:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * self.size / side
        origin = np.array([self.x, self.y]) - linear @ [side / 2, side / 2]
        return np.column_stack([linear, origin])


def _nearest(value: float, step: float) -> float:
    return round(value / step) * step
