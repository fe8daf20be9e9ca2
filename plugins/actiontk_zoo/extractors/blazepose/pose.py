"""One person's joints in one frame, and the checks that tell a person from a ghost or a duplicate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from actiontk import Frame
from actiontk_zoo.extractors.blazepose.region import Box, Floats, Region

_HEAD = list(range(11))
_TORSO = [11, 12, 23, 24]
_BUST = [0, 11, 12]  # The nose and the shoulders.
_BLANK = 0.22  # Below this sharpness, a person who was followed is gone.
_SMALLEST = 16  # The side of a person's region, in pixels.


@dataclass(frozen=True, eq=False)
class Pose:
    """What the landmark model sees in a region.

    Attributes:
        joints: 33 x 3: x and y in the frame's pixels, and depth from the hips on the same scale.
        scores: How likely each joint is to be visible.
        region: The square around the person.
        confidence: Whether a person is there at all. It is also high for many other things.
        sharpness: The mean height of the joints' heat maps: about 0.6 on a person, and 0.3 on anything else.
    """

    joints: Floats
    scores: Floats
    region: Region
    confidence: float
    sharpness: float

    @cached_property
    def box(self) -> Box:
        """The box around the joints."""
        left, top = self.joints[:, :2].min(axis=0).tolist()
        right, bottom = self.joints[:, :2].max(axis=0).tolist()
        return left, top, right, bottom

    def shows_in(self, frame: Frame) -> bool:
        """Tell whether the model sees a person, with some joints inside the frame."""
        height, width = frame.shape[:2]
        inside = _inside(self.joints[self.scores > 0.5], (0, 0, width, height))
        is_seen = self.confidence >= 0.5 and self.sharpness >= _BLANK
        return is_seen and self.region.size >= _SMALLEST and inside >= 4

    def distance(self, other: "Pose") -> float:
        """Return the median distance between the same joints of two poses, as a share of their size."""
        distances = np.linalg.norm(self.joints[:, :2] - other.joints[:, :2], axis=1)
        return float(np.median(distances)) / max(self.region.size, other.region.size)

    def repeats(self, other: "Pose") -> bool:
        """Tell whether two poses have one head or one torso between them."""
        offsets = self.joints[:, :2] - other.joints[:, :2]
        nearest = min(float(np.linalg.norm(offsets[part].mean(axis=0))) for part in (_HEAD, _TORSO))
        return nearest < 0.06 * max(self.region.size, other.region.size)

    def lies_on(self, other: "Pose") -> bool:
        """Tell whether the head and shoulders are on another's body, as when an arm is taken for a person."""
        return _inside(self.joints[_BUST], other.box, margin=0.03 * other.region.size) >= 2


def _inside(joints: Floats, box: Box, margin: float = 0.0) -> int:
    """Count the joints in a box."""
    left, top, right, bottom = box
    points = joints[:, :2]
    within = (points >= [left - margin, top - margin]) & (points <= [right + margin, bottom + margin])
    return int(within.all(axis=1).sum())
