"""From a tracker's raw output to clean bodies: repair lost joints, rank people, and assign slots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from actiontk import Layout, Skeleton

_FULL_MOTION = 0.1  # Of a body's squared size: about that of a waving arm.


@dataclass(frozen=True)
class Track:
    """One body: the frames in which it is seen, in order, its pose in each, and each joint's score."""

    frames: NDArray[np.intp]
    poses: NDArray[np.float32]  # frames x joints x coordinates
    scores: NDArray[np.float32] | None = None

    def select(self, chosen: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Track":
        """Return some of the sightings."""
        return Track(
            self.frames[chosen], self.poses[chosen], None if self.scores is None else self.scores[chosen]
        )

    def repaired(self) -> "Track | None":
        """Interpolate the lost joints, and drop the frames that have no other."""
        known = known_joints(self.poses, self.scores)
        if known.all():
            return self if len(known) else None
        seen = np.asarray(known.any(1))
        if not seen.any():
            return None
        track, known = self.select(seen), known[seen]
        frames, poses, middle = track.frames, track.poses, _middle(track.poses, known)
        for joint in np.flatnonzero(~known.all(0)):
            valid = known[:, joint]
            if valid.any():
                paths = [np.interp(frames, frames[valid], axis) for axis in poses[valid, joint].T]
                poses[:, joint] = np.stack(paths, axis=-1)
            else:
                poses[:, joint] = middle
        return Track(frames, poses, None if track.scores is None else np.where(known, track.scores, 0))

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
    """Tell which joints are not lost: poses x joints. A lost one is not finite, scores 0, or is all zeros."""
    if scores is None and poses.all() and np.isfinite(poses).all():  # Spares the slow steps along short axes.
        return np.ones(poses.shape[:2], bool)
    valid = np.isfinite(poses).all(-1) & (True if scores is None else (scores > 0) & np.isfinite(scores))
    known = np.asarray(valid & poses.any(-1))
    if (known != valid).any():
        # Where the origin is within the body, as in poses relative to the hip, one joint may really be there.
        middle = _middle(poses, known)
        reach = np.where(known, np.linalg.norm(poses - middle[:, None], axis=-1), 0).max(1)
        within = (np.linalg.norm(middle, axis=-1) < reach) & (poses < 0).any((1, 2))
        known |= valid & within[:, None]
    return known


def _middle(poses: NDArray[np.float32], known: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.asarray(np.where(known[..., None], poses, 0).sum(1) / known.sum(1, keepdims=True).clip(1))


def assign_slots(tracks: Sequence[Track], slots: int, frames: range, layout: Layout) -> Skeleton:
    """Put each track, in order, in the first slot that is free while it is seen.

    That reunites a person whom the tracker lost and found again. A track that finds no slot is left out.
    """
    joints = np.zeros((len(frames), slots, *tracks[0].poses.shape[1:]), np.float32)
    scores = None if tracks[0].scores is None else np.zeros(joints.shape[:3], np.float32)
    taken = np.zeros((len(frames), slots), bool)
    for track in tracks:
        rows = track.frames - frames.start
        for slot in np.flatnonzero(~taken[rows].any(0))[:1]:
            joints[rows, slot], taken[rows, slot] = track.poses, True
            if scores is not None:
                scores[rows, slot] = track.scores
    return Skeleton(joints, layout, scores)
