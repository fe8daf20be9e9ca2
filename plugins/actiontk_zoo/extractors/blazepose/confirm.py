"""Telling whether a region holds a real person who is not followed yet.

The landmark model draws a skeleton, with high confidence, in almost any region. But only on a person are its
heat maps sharp, and only there do the joints stay in place when it looks again.
"""

import math
from collections.abc import Callable, Sequence

from actiontk import Frame
from actiontk_zoo.extractors.blazepose.pose import Pose
from actiontk_zoo.extractors.blazepose.region import Region

Estimator = Callable[[Frame, Region], Pose]

_LOOKS = 3
_CONFIDENT = 0.9
_STEADY = 0.02  # The largest ``Pose.distance`` between two looks that counts as staying in place.
_LARGER = 1.3  # How much larger a newcomer must be to take someone's place.
_LEANING = math.radians(60)
# The ``Pose.sharpness`` that is needed of a pose that the detector vouches for, of one that stays in place,
# of one that does not, and of one that lies down, as most ghosts do.
_IF_VOUCHED, _IF_STEADY, _IF_MOVING, _IF_LYING = 0.32, 0.38, 0.48, 0.56


def has_room(known: Sequence[Pose], people: int, region: Region) -> bool:
    """Tell whether someone in a region would be followed: in a free place, or in a smaller person's."""
    sizes = sorted((pose.region.size for pose in known), reverse=True)
    return len(sizes) < people or region.size >= _LARGER * sizes[people - 1]


def confirm(
    estimate: Estimator, frame: Frame, region: Region, known: Sequence[Pose], vouched: bool = False
) -> Pose | None:
    """Return the pose in a region, unless it is a ghost or one of the ``known`` people."""
    if any(region.distance(pose.region) < 0.1 and region.size_change(pose.region) < 0.5 for pose in known):
        return None
    previous = None
    for _ in range(_LOOKS):
        pose = estimate(frame, region)
        if not pose.shows_in(frame) or any(pose.repeats(other) or pose.lies_on(other) for other in known):
            return None
        if previous is not None:
            if pose.sharpness < _IF_VOUCHED:
                return None
            if vouched or _is_convincing(pose, previous):
                return pose
        previous, region = pose, pose.region
    return None


def _is_convincing(pose: Pose, previous: Pose) -> bool:
    if abs(pose.region.angle) > _LEANING:
        needed = _IF_LYING
    else:
        needed = _IF_STEADY if pose.distance(previous) <= _STEADY else _IF_MOVING
    return pose.confidence >= _CONFIDENT and pose.sharpness >= needed
