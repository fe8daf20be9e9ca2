"""Follow people from frame to frame, for pose estimators that list them in any order."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from actiontk.numerics import cheapest_pairs

_MEMORY = 30  # Frames for which somebody who is hidden is still expected.
_REACH = 2.0  # How far somebody may be from where they were expected, in mean distances from their middle.
_PART_COST = 1.0  # Added for a pose that has none of a person's joints, so that a fragment loses to the body.


@dataclass
class _Person:
    number: int
    frame: int
    pose: NDArray[np.float32]
    velocity: NDArray[np.float32]

    def expected(self, frame: int) -> NDArray[np.float32]:
        return self.pose + self.velocity * (frame - self.frame)

    def move(self, frame: int, pose: NDArray[np.float32]) -> None:
        step = _mean(pose - self.pose, axis=0) / np.float32(frame - self.frame)
        self.velocity = np.mean([self.velocity, step], axis=0)
        self.frame, self.pose = frame, pose


def link(frames: Iterable[tuple[int, NDArray[np.float32], Sequence[Hashable]]]) -> list[int]:
    """Return a number for each sighting's person.

    Each frame is its number, its poses with NaN for lost joints, and the ids that a tracker gave, or None.
    People without a known id go to whoever was expected nearest, by the least total distance.
    """
    numbers: list[int] = []
    recent: dict[int, _Person] = {}
    by_id: dict[Hashable, int] = {}
    for frame, poses, ids in frames:
        recent = {number: person for number, person in recent.items() if frame - person.frame <= _MEMORY}
        found = {by_id[name]: index for index, name in enumerate(ids) if name in by_id}
        waiting = [person for number, person in recent.items() if number not in found]
        unknown = [index for index in range(len(poses)) if index not in found.values()]
        if waiting and unknown:
            expected = np.stack([person.expected(frame) for person in waiting])
            found |= {waiting[a].number: unknown[b] for a, b in _match(expected, poses[unknown])}
        person_of = {index: number for number, index in found.items()}
        first = len(numbers)
        for index, (pose, name) in enumerate(zip(poses, ids, strict=True)):
            number = person_of.get(index, first + index)
            numbers.append(number)
            if number in recent:
                recent[number].move(frame, pose)
            else:
                recent[number] = _Person(number, frame, pose, np.zeros_like(pose[0]))
            if name is not None:
                by_id.setdefault(name, number)
    return numbers


def _match(expected: NDArray[np.float32], poses: NDArray[np.float32]) -> list[tuple[int, int]]:
    gaps = np.linalg.norm(expected[:, None] - poses, axis=-1)  # expected x poses x joints
    shared = (~np.isnan(gaps)).sum(-1)
    sizes = np.maximum(_size(expected)[:, None], _size(poses)).clip(1e-9)
    distances = np.where(shared > 0, _mean(gaps, axis=2) / sizes, _REACH)
    in_either = (~np.isnan(expected[:, None, :, 0]) | ~np.isnan(poses[..., 0])).sum(-1)
    costs = distances + _PART_COST * (1 - shared / in_either.clip(1))
    is_near = distances < _REACH
    pairs = cheapest_pairs(np.where(is_near, costs, _REACH + _PART_COST))
    return [(a, b) for a, b in pairs if is_near[a, b]]


def _size(poses: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return each pose's mean distance from its middle."""
    middle = _mean(poses, axis=1)
    return _mean(np.linalg.norm(poses - middle[:, None], axis=-1), axis=1)


def _mean(values: NDArray[np.float32], axis: int) -> NDArray[np.float32]:
    """Return the mean of the values that are not NaN, or 0."""
    known = ~np.isnan(values)
    return np.asarray(np.where(known, values, 0).sum(axis) / np.maximum(known.sum(axis), 1))
