"""NTU RGB+D's ``.skeleton`` files.

A file is a frame count and then, for each frame, a body count and the bodies. A body is a line that starts
with its id, a joint count, and a line for each joint that starts with x, y and z. Its sixth and seventh
numbers are its place in the colour video.
"""

import codecs
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from actiontk import MAX_FRAMES
from actiontk_zoo.layouts import NTU25
from actiontk_zoo.readers.poses import PoseFile, Recording, check_size
from actiontk_zoo.readers.tracks import Track

_JOINTS = len(NTU25)
_JOINT_FIELDS = 12
_SPACE_COLUMNS, _PICTURE_COLUMNS = (0, 1, 2), (6, 5)
_PICTURE_SIZE = (1080, 1920)
# With several tracks, one is a ghost if it is this short, or if it is mostly almost as wide as it is tall.
_GHOST_FRAMES = 11
_GHOST_WIDTH = 0.8
_GHOST_SHARE = 0.7


@dataclass(frozen=True)
class NTUSkeletonFile(PoseFile):
    """The real people in a ``.skeleton`` file."""

    def parse(self, max_frames: float) -> Recording:
        """Follow the bodies by their ids."""
        return _parse(self.path, max_frames)

    def choose(self, tracks: list[Track]) -> list[Track]:
        """Reject the ghosts that Kinect sees in furniture, and put the body that moves most first."""
        # Never reject the last one: a person who is lying down looks like furniture too.
        tracks = [track for track in tracks if len(track.frames) > _GHOST_FRAMES] or tracks
        tracks = [track for track in tracks if not _is_squat(track)] or tracks
        return sorted(tracks, key=lambda track: -track.motion)

    def picture_points(self) -> NDArray[np.float64]:
        """Return where the chosen people's joints are in the video, as fractions of its height and width."""
        in_space = [track.repaired() for track in self.parsed(MAX_FRAMES).tracks]
        chosen = set(map(id, self.choose(list(filter(None, in_space)))[: self.people]))
        pairs = zip(in_space, _parse(self.path, MAX_FRAMES, _PICTURE_COLUMNS).tracks, strict=True)
        points = np.array(
            [pose for body, seen in pairs if id(body) in chosen for pose in seen.poses]
        ).reshape(-1, 2)
        return np.asarray(points[np.isfinite(points).all(1) & points.any(1)] / _PICTURE_SIZE).clip(0, 1)


def _is_squat(track: Track) -> bool:
    width, height = (np.ptp(track.poses[..., axis], axis=1) for axis in (0, 1))
    return bool(np.mean(width > _GHOST_WIDTH * height) >= _GHOST_SHARE)


def _parse(path: Path, max_frames: float, columns: tuple[int, ...] = _SPACE_COLUMNS) -> Recording:
    lines = list(filter(bytes.strip, path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()))
    if not lines:
        raise ValueError("it is empty")
    # Ids stay text, since they have more digits than a float. One id can occur twice in a frame.
    sightings: dict[tuple[bytes, int], list[tuple[int, int]]] = defaultdict(list)
    joint_lines: list[bytes] = []
    frames, at = _count(lines, 0, "frames"), 1
    check_size(frames, 0, max_frames)
    for frame in range(frames):
        bodies, at = _count(lines, at, f"bodies in frame {frame + 1} of {frames}"), at + 1
        check_size(0, bodies, max_frames)
        ids: list[bytes] = []
        for _ in range(bodies):
            if _count(lines, at + 1, f"joints in frame {frame + 1} of {frames}") != _JOINTS:
                raise ValueError(f"a body in frame {frame + 1} does not have {_JOINTS} joints")
            body = lines[at].split(None, 1)[0]
            sightings[body, ids.count(body)].append((frame, len(joint_lines) // _JOINTS))
            ids.append(body)
            at += 2 + _JOINTS
            joint_lines += lines[at - _JOINTS : at]
    if at != len(lines):
        raise ValueError("it is truncated" if at > len(lines) else f"it goes on after its {frames} frames")
    if not joint_lines:
        return Recording([], range(frames), NTU25)
    poses = np.loadtxt(joint_lines, np.float32, comments=None, usecols=columns).reshape(
        -1, _JOINTS, len(columns)
    )
    tracks = [Track(seen[:, 0], poses[seen[:, 1]]) for seen in map(np.array, sightings.values())]
    return Recording(tracks, range(frames), NTU25)


def has_body(path: Path) -> bool:
    """Tell whether anybody is seen in a file. Usually its first lines settle that.

    A malformed file counts as having one, so that reading it reports the fault instead of dropping the clip.
    """
    try:
        with path.open("rb") as file:
            for fields in map(bytes.split, file):
                if len(fields) == _JOINT_FIELDS:
                    position = [float(field) for field in fields[:3]]
                    if any(position) and all(map(math.isfinite, position)):
                        return True
        return any(track.repaired() for track in _parse(path, math.inf).tracks)
    except (OSError, ValueError):
        return True


def _count(lines: list[bytes], at: int, what: str) -> int:
    if at >= len(lines):
        raise ValueError(f"it is truncated before the number of {what}")
    if not lines[at].strip().isdigit():
        raise ValueError(f"the number of {what} is {lines[at][:40].decode(errors='replace')!r}")
    return int(lines[at])
