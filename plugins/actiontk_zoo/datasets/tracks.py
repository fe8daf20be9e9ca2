"""From a tracker's raw output to clean bodies: repair lost joints, reject ghosts, and assign slots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# With several tracks, one is a ghost if it is this short, or if it is mostly almost as wide as it is tall.
_GHOST_FRAMES = 11
_GHOST_WIDTH = 0.8
_GHOST_SHARE = 0.7


@dataclass(frozen=True)
class Track:
    """One body: the frames in which it is seen, in order, and its pose in each (joints x coordinates)."""

    frames: NDArray[np.intp]
    poses: NDArray[np.float32]

    def repaired(self) -> "Track | None":
        """Interpolate the joints that are not finite or all zero, and drop frames with no other joint."""
        known = np.isfinite(self.poses).all(-1) & self.poses.any(-1)  # frames x joints
        if known.all():
            return self if len(known) else None
        seen = known.any(1)
        if not seen.any():
            return None
        frames, poses, known = self.frames[seen], self.poses[seen], known[seen]
        middle = np.where(known[..., None], poses, 0).sum(1) / known.sum(1, keepdims=True)
        for joint in np.flatnonzero(~known.all(0)):
            valid = known[:, joint]
            if valid.any():
                paths = [np.interp(frames, frames[valid], axis) for axis in poses[valid, joint].T]
                poses[:, joint] = np.stack(paths, axis=-1)
            else:
                poses[:, joint] = middle
        return Track(frames, poses)

    @property
    def motion(self) -> float:
        """How much the joints move, summed over the frames."""
        return float(self.poses.var(0).sum()) * len(self.poses)

    @property
    def squat(self) -> bool:
        """Whether it is shaped more like furniture than like a person."""
        width, height = np.ptp(self.poses[..., :2], axis=1).T
        return bool(np.mean(width > _GHOST_WIDTH * height) >= _GHOST_SHARE)


def assign_slots(tracks: Sequence[Track], slots: int) -> NDArray[np.float32]:
    """Return frames x bodies x joints x coordinates, without the frames in which nobody is seen.

    The track that moves most takes the first slot. Each other joins the first slot that is free while it is
    seen, which reunites a person whom the tracker lost and found again.
    """
    usable = list(filter(None, (track.repaired() for track in tracks)))
    if not usable:
        raise ValueError("nobody is seen in it")
    # Never reject the last one: a person who is lying down looks like furniture too.
    usable = [track for track in usable if len(track.frames) > _GHOST_FRAMES] or usable
    usable = [track for track in usable if not track.squat] or usable
    length = max(track.frames[-1] for track in usable) + 1
    joints = np.zeros((length, slots, *usable[0].poses.shape[1:]), np.float32)
    taken = np.zeros((length, slots), bool)
    for track in sorted(usable, key=lambda track: -track.motion):
        for slot in np.flatnonzero(~taken[track.frames].any(0))[:1]:
            joints[track.frames, slot], taken[track.frames, slot] = track.poses, True
    return joints[taken.any(1)]


def single_body(poses: NDArray[np.floating]) -> NDArray[np.float32]:
    """Clean frames x joints x coordinates of one person."""
    return assign_slots([Track(np.arange(len(poses)), poses.astype(np.float32))], slots=1)
