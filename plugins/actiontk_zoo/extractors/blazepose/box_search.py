"""Finding people with a general object detector's boxes."""

from collections.abc import Callable, Sequence

from actiontk import Frame
from actiontk_zoo.extractors.blazepose.confirm import Estimator, confirm, has_room
from actiontk_zoo.extractors.blazepose.pose import Pose
from actiontk_zoo.extractors.blazepose.region import MARGIN, Box, Region

_PAUSE = 15  # Frames from one detection to the next, which takes as long as a hundred poses on a CPU.


class BoxSearch:
    """Runs an object detector on a whole frame now and then, and checks its boxes from the largest down."""

    def __init__(self, detect: Callable[[Frame], list[Box]], estimate: Estimator, people: int) -> None:
        self._detect, self._estimate, self._people = detect, estimate, people
        self._wait = 0

    def extend(self, frame: Frame, time: float, poses: list[Pose], lost: Sequence[Region]) -> None:
        """Add newcomers to the poses that are known in the next frame."""
        self._wait -= _PAUSE // 3 if lost else 1  # A loss brings the next detection forward.
        if self._wait > 0:
            return
        self._wait = _PAUSE
        guesses = sorted(map(_regions, self._detect(frame)), key=lambda pair: -pair[0].size)
        for whole, half in guesses:
            if not has_room(poses, self._people, whole):
                return
            pose = confirm(self._estimate, frame, whole, poses, vouched=True)
            if pose is None:
                pose = confirm(self._estimate, frame, half, poses)
            if pose is not None:
                poses.append(pose)


def _regions(box: Box) -> tuple[Region, Region]:
    """Return a person's region if the box holds all of them, and if it ends at their hips."""
    left, top, right, bottom = box
    x, side = (left + right) / 2, MARGIN * max(right - left, bottom - top, 1)
    return Region(x, (top + bottom) / 2, side), Region(x, bottom, 2 * side)
