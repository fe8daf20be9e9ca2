"""What is remembered of one person, to tell them from the others in the next frame."""

from dataclasses import replace

import numpy as np

from actiontk import Frame
from actiontk_zoo.extractors.blazepose.pose import Pose
from actiontk_zoo.extractors.blazepose.region import Floats, Region

_MEMORY = 0.3  # Seconds over which the velocity and the colours are averaged.
_SIZE_WEIGHT, _COLOUR_WEIGHT = 0.3, 2.0  # In a cost, against the distance.
_STEPS = np.linspace(0.2, 0.8, 4, dtype=np.float32)  # Colours are sampled on a grid of 4 x 4 points.
# The upper and lower corners of the torso, and of each thigh, which is a line.
_BODY = [[11, 12, 23, 24], [23, 23, 25, 25], [24, 24, 26, 26]]


def colours(frame: Frame, pose: Pose) -> Floats:
    """Return the mean colour, in 0..1, of the torso and of each thigh."""
    height, width = frame.shape[:2]
    corners = pose.joints[_BODY, :2]
    across, down = _STEPS[:, None, None, None], _STEPS[:, None, None]
    upper = corners[:, 0] + across * (corners[:, 1] - corners[:, 0])
    lower = corners[:, 2] + across * (corners[:, 3] - corners[:, 2])
    points = (upper + down * (lower - upper)).round().astype(int).clip(0, [width - 1, height - 1])
    samples = frame[points[..., 1], points[..., 0]]
    return np.asarray(samples.mean(axis=(0, 1)) / 255, np.float32)


class Track:
    """A person's last pose, velocity and colours. ``misses`` counts the frames since they were ``seen``."""

    def __init__(self, id: int, pose: Pose, colours: Floats, time: float) -> None:
        self.id, self.pose, self.seen = id, pose, time
        self.misses = 0
        self._colours = colours
        self._velocity = np.zeros(2)

    def expected(self, time: float) -> Region:
        """Return where the person should be, going on as before."""
        region = self.pose.region
        dx, dy = (self._velocity * (time - self.seen)).tolist()
        return replace(region, x=region.x + dx, y=region.y + dy)

    def cost(self, pose: Pose, colours: Floats, time: float) -> float:
        """Return how unlike this person a pose is, in place, size and colours."""
        expected = self.expected(time)
        size = _SIZE_WEIGHT * expected.size_change(pose.region)
        colour = _COLOUR_WEIGHT * float(np.abs(colours - self._colours).mean())
        return expected.distance(pose.region) + size + colour

    def update(self, pose: Pose, colours: Floats, time: float, alone: bool) -> None:
        """Move to a pose. Velocity and colours are learnt only when ``alone``, since overlaps mix people."""
        elapsed = time - self.seen
        if alone and elapsed > 0:
            rate = 1 - np.exp(-elapsed / _MEMORY)
            step = np.array([pose.region.x - self.pose.region.x, pose.region.y - self.pose.region.y])
            self._velocity += rate * (step / elapsed - self._velocity)
            self._colours += rate * (colours - self._colours)
        self.pose, self.seen, self.misses = pose, time, 0
