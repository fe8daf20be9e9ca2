"""Follow people from frame to frame, for pose estimators that list them in any order."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_MEMORY = 30  # Frames for which somebody who is hidden is still expected.
_REACH = 2.0  # How far somebody may be from where they were expected, in mean distances from their middle.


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
        self.frame, self.pose, self.velocity = frame, pose, np.mean([self.velocity, step], axis=0)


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
        person_of, first = {index: number for number, index in found.items()}, len(numbers)
        for index, (pose, name) in enumerate(zip(poses, ids, strict=True)):
            numbers.append(number := person_of.get(index, first + index))
            if number in recent:
                recent[number].move(frame, pose)
            else:
                recent[number] = _Person(number, frame, pose, np.zeros_like(pose[0]))
            if name is not None:
                by_id.setdefault(name, number)
    return numbers


def _match(expected: NDArray[np.float32], poses: NDArray[np.float32]) -> list[tuple[int, int]]:
    from scipy.optimize import linear_sum_assignment  # Slow to import, and only JSON files need it.

    gaps = np.linalg.norm(expected[:, None] - poses, axis=-1)  # expected x poses x joints
    sizes = _mean(np.linalg.norm(poses - _mean(poses, axis=1)[:, None], axis=-1), axis=1)
    costs = np.where(np.isnan(gaps).all(-1), _REACH, _mean(gaps, axis=2) / sizes.clip(1e-9)).clip(max=_REACH)
    return [(a, b) for a, b in zip(*linear_sum_assignment(costs), strict=True) if costs[a, b] < _REACH]


def _mean(values: NDArray[np.float32], axis: int) -> NDArray[np.float32]:
    """Return the mean of the values that are not NaN, or 0."""
    known = ~np.isnan(values)
    return np.asarray(np.where(known, values, 0).sum(axis) / np.maximum(known.sum(axis), 1))
