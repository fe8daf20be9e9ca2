"""What the parser of a skeleton format returns: the poses as the file has them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from actiontk.data.clips import Times
from actiontk.data.layouts import Layout
from actiontk.data.limits import MAX_FRAMES, MAX_JOINTS, MAX_PEOPLE

_SPARSEST = 1000  # Frames for each one that a file lists. Beyond that, the numbers are not frames.


@dataclass(frozen=True, eq=False)
class Detections:
    """Every pose in a file, before any repair. ``from_array`` and ``from_frames`` make one.

    Attributes:
        length: The number of frames, with those in which nobody is seen.
        frames: Each pose's frame, counted from 0, in order.
        values: Poses x joints x 2 to 4 numbers: the position, and then perhaps a score.
        ids: Each pose's person, or None where that is not known.
        tracked: Whether the ids are whole numbers that are complete, so that nobody needs linking.
        coordinates: How many of a joint's numbers are its position, if the format settles that.
        layout: The layout, if the format or the file settles it.
        joint_names: The joints' names, if the file has them.
        times: Each frame's time in seconds, if the file has them.
    """

    length: int
    frames: NDArray[np.intp]
    values: NDArray[Any]
    ids: Sequence[Hashable] | NDArray[Any]
    tracked: bool = False
    coordinates: int | None = None
    layout: Layout | None = None
    joint_names: Sequence[str] = ()
    times: Times | None = None

    def __post_init__(self) -> None:
        _, joints, numbers = self.values.shape
        if self.values.dtype.kind not in "fiu" or not 2 <= numbers <= 4:
            raise ValueError(
                f"a joint needs 2 to 4 numbers, but it has {numbers} of type {self.values.dtype.name}"
            )
        if not 0 < joints <= MAX_JOINTS:
            raise ValueError(f"it has {joints:,} joints, and a pose needs 1 to {MAX_JOINTS:,}")
        for stated in (self.layout, self.joint_names):
            if stated and len(self.values) and len(stated) != joints:
                raise ValueError(f"its poses have {joints} joints, but its layout has {len(stated)}")
        if self.times is not None:
            is_sound = self.times.shape == (self.length,) and np.isfinite(self.times).all()
            if not is_sound or (np.diff(self.times) < 0).any():
                raise ValueError("its times are not one for each frame, in order")

    @staticmethod
    def from_array(values: NDArray[Any], ids: NDArray[Any] | None = None, **known: Any) -> "Detections":
        """Take frames x people x joints x numbers. Each column is one person, unless ``ids`` names them.

        ``known`` are the last four attributes.
        """
        length, people, joints, numbers = values.shape
        _check_people(people)
        if not values.size:
            return Detections.from_frames({})
        if ids is None:
            ids = np.broadcast_to(np.arange(people), (length, people))
        if ids.shape != (length, people) or ids.dtype.kind not in "iu":
            raise ValueError("its ids are not a whole number for each person in each frame")
        frames = np.arange(length).repeat(people)
        return Detections(length, frames, values.reshape(-1, joints, numbers), ids.ravel(), True, **known)

    @staticmethod
    def from_frames(frames: Mapping[int, Sequence[tuple[ArrayLike, Hashable]]], **known: Any) -> "Detections":
        """Take, by frame number from 0, each person's joints x numbers with an id or None, in any order.

        ``known`` are the last four attributes.
        """
        numbers = sorted(frames)
        length = numbers[-1] + 1 if numbers else 0
        if numbers and (numbers[0] < 0 or length > max(MAX_FRAMES, _SPARSEST * len(numbers))):
            raise ValueError(
                f"its {len(numbers):,} frames have numbers from {numbers[0]:,} to {length - 1:,}"
            )
        counts = [len(frames[number]) for number in numbers]
        _check_people(max(counts, default=0))
        people = [person for number in numbers for person in frames[number]]
        try:
            values = np.array([pose for pose, _ in people], np.float32) if people else np.zeros((0, 1, 2))
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError("its poses differ in their number of joints, or are not numbers") from error
        if values.ndim != 3:
            raise ValueError("a person's keypoints are not joints x 2 or 3 coordinates")
        seen_in = np.repeat(np.array(numbers, np.intp), counts)
        return Detections(length, seen_in, values, [name for _, name in people], **known)


def _check_people(count: int) -> None:
    if count > MAX_PEOPLE:
        raise ValueError(f"it has {count:,} people in a frame, and the limit is {MAX_PEOPLE}")
