"""From detections to clean bodies: group them by person, repair lost joints, and assign slots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from actiontk.data.clips import Indices
from actiontk.data.pose.detections import Detections
from actiontk.data.pose.tracker import link

_FULL_MOTION = 0.1  # Of a body's squared size: about that of a waving arm.
_LARGEST_ID = np.iinfo(np.int32).max


@dataclass(frozen=True, eq=False)
class Track:
    """One person: the frames in which they are seen, in order, their pose in each, and each joint's score."""

    frames: Indices
    poses: NDArray[
        np.float32
    ]  # frames x joints x coordinates, with NaN for a lost joint until it is repaired
    scores: NDArray[np.float32] | None = None
    id: int = 0

    def select(self, chosen: slice | NDArray[np.bool_] | Indices) -> "Track":
        """Return some of the frames."""
        scores = None if self.scores is None else self.scores[chosen]
        return Track(self.frames[chosen], self.poses[chosen], scores, self.id)

    def repaired(self) -> "Track":
        """Interpolate the lost joints. One that is never seen goes to the middle of the body."""
        known = ~np.isnan(self.poses[..., 0])
        if known.all():
            return self
        poses, middle = self.poses.copy(), _middle(self.poses, known)
        for joint in np.flatnonzero(~known.all(0)):
            seen = known[:, joint]
            if seen.any():
                paths = [np.interp(self.frames, self.frames[seen], axis) for axis in poses[seen, joint].T]
                poses[:, joint] = np.stack(paths, axis=-1)
            else:
                poses[:, joint] = middle
        scores = None if self.scores is None else np.where(known, self.scores, 0)
        return replace(self, poses=poses, scores=scores)

    @property
    def motion(self) -> float:
        """How much the joints move, summed over the frames."""
        return float(self.poses.var(0).sum()) * len(self.poses)

    @property
    def prominence(self) -> float:
        """The motion, up to a limit set by the body's size, so that a far passer-by is behind the actor."""
        squared_size = float(self.poses.var(1).sum()) * self.poses.shape[1]
        return min(self.motion, _FULL_MOTION * squared_size)


def known_joints(poses: NDArray[np.float32], scores: NDArray[np.float32] | None) -> NDArray[np.bool_]:
    """Tell which joints have a real position: poses x joints.

    A lost one is not finite, is all zeros, or has no score and a filler such as (-1, -1).
    """
    if scores is None and poses.all() and np.isfinite(poses).all():  # Spares the slow steps along short axes.
        return np.ones(poses.shape[:2], bool)
    valid = np.isfinite(poses).all(-1)
    if scores is not None:
        is_filler = (poses == poses[..., :1]).all(-1)
        valid &= (scores > 0) | ~is_filler
    known = np.asarray(valid & poses.any(-1))
    if (known != valid).any():
        # Where the origin is within the body, as in poses relative to the hip, one joint may really be there.
        middle = _middle(poses, known)
        reach = np.where(known, np.linalg.norm(poses - middle[:, None], axis=-1), 0).max(1)
        within = (np.linalg.norm(middle, axis=-1) < reach) & (poses < 0).any((1, 2))
        known |= valid & within[:, None]
    return known


def group_by_person(everyone: Track, found: Detections) -> list[Track]:
    """Divide all of a file's poses into a track for each person. Poses with no joint at all are left out."""
    rows = np.flatnonzero(~np.isnan(everyone.poses[..., 0]).all(1))
    if not len(rows):
        return []
    everyone = everyone.select(rows)
    if found.tracked:
        people = np.asarray(found.ids)[rows]
        ids = people.tolist()
    else:
        ids = [found.ids[row] for row in rows.tolist()]
        named = [(frame, name) for frame, name in zip(everyone.frames, ids, strict=True) if name is not None]
        if len(set(named)) < len(named):  # With tracking off, some estimators give everybody the same id.
            ids = [None] * len(ids)
        frames = _positions_by_key(everyone.frames)
        people = np.array(
            link((everyone.frames[at[0]], everyone.poses[at], [ids[row] for row in at]) for at in frames)
        )
    groups = _positions_by_key(people)
    numbers = [ids[group[0]] for group in groups]
    are_usable = all(isinstance(number, int) and 0 <= number <= _LARGEST_ID for number in numbers)
    if not are_usable or len(set(numbers)) < len(numbers):
        numbers = list(range(len(groups)))
    return [replace(everyone.select(group), id=number) for group, number in zip(groups, numbers, strict=True)]


def assign_slots(
    tracks: Sequence[Track], frames: Indices, shape: tuple[int, int, int, int]
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int32]]:
    """Put each track, in order, in the first slot that is free while it is seen.

    That reunites a person whom the tracker lost and found again. A track that finds no slot is left out.
    Returns joints of ``shape``, scores and ids for ``frames``, which include all those of the tracks.
    """
    joints = np.zeros(shape, np.float32)
    scores = np.zeros(shape[:3], np.float32)
    ids = np.full(shape[:2], -1, np.int32)
    for track in tracks:
        rows = np.searchsorted(frames, track.frames)
        free = np.flatnonzero((ids[rows] < 0).all(0))
        if len(free):
            joints[rows, free[0]] = track.poses
            ids[rows, free[0]] = track.id
            if track.scores is not None:
                scores[rows, free[0]] = track.scores
    return joints, scores, ids


def _middle(poses: NDArray[np.float32], known: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.asarray(np.where(known[..., None], poses, 0).sum(1) / known.sum(1, keepdims=True).clip(1))


def _positions_by_key(keys: NDArray[np.intp]) -> list[Indices]:
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
