"""NTU RGB+D's ``.skeleton`` files.

A file is a frame count and then, for each frame, a body count and the bodies. A body is a line that starts
with its id, a joint count, and a line for each joint that starts with x, y and z. Its sixth and seventh
numbers are its place in the colour video.
"""

import codecs
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from actiontk import MAX_PEOPLE, DataError, Detections, PoseFile, Reader, Track
from actiontk_zoo.layouts import NTU25

_JOINTS = len(NTU25)
_JOINT_FIELDS = 12
_SPACE_COLUMNS, _PICTURE_COLUMNS = (0, 1, 2), (6, 5)
_PICTURE_SIZE = (1080, 1920)
# With several tracks, one is a ghost if it is this short, or if it is mostly almost as wide as it is tall.
_GHOST_FRAMES = 11
_GHOST_WIDTH = 0.8
_GHOST_SHARE = 0.7


class NTUSkeletonReader(Reader):
    """NTU RGB+D's .skeleton files, without the ghosts that Kinect sees in furniture."""

    suffixes = (".skeleton",)

    def open(self, path: Path) -> "NTUSkeletonFile":
        """Claim every file with the suffix."""
        return NTUSkeletonFile(path)


@dataclass(frozen=True)
class NTUSkeletonFile(PoseFile):
    """The real people in a ``.skeleton`` file."""

    def parse(self) -> Detections:
        """Follow the bodies by their ids."""
        return _parse(self.path)

    def choose(self, tracks: list[Track]) -> list[Track]:
        """Reject the ghosts that Kinect sees in furniture, and put the body that moves most first."""
        # Never reject the last one: a person who is lying down looks like furniture too.
        tracks = [track for track in tracks if len(track.frames) > _GHOST_FRAMES] or tracks
        tracks = [track for track in tracks if not _is_squat(track)] or tracks
        return sorted(tracks, key=lambda track: -track.motion)

    def picture_points(self) -> NDArray[np.float64]:
        """Return where the chosen people's joints are in the video, as fractions of its height and width."""
        found = self.detections()
        if not has_body(self.path):
            return np.zeros((0, 2))
        chosen = [track.id for track in self.ranked(self.people(found))[: self.options.people]]
        is_chosen = [person in chosen for person in found.ids]
        with self.reading():
            points = _parse(self.path, _PICTURE_COLUMNS).values[is_chosen].reshape(-1, 2)
        return np.asarray(points[np.isfinite(points).all(1) & points.any(1)] / _PICTURE_SIZE).clip(0, 1)


def _is_squat(track: Track) -> bool:
    width, height = (np.ptp(track.poses[..., axis], axis=1) for axis in (0, 1))
    return bool(np.mean(width > _GHOST_WIDTH * height) >= _GHOST_SHARE)


def _parse(path: Path, columns: tuple[int, ...] = _SPACE_COLUMNS) -> Detections:
    lines = list(filter(bytes.strip, path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()))
    if not lines:
        raise ValueError("it is empty")
    # Kinect's ids have more digits than a float, and one can occur twice in a frame. So bodies are numbered.
    numbers: dict[tuple[bytes, int], int] = {}
    frames: list[int] = []
    people: list[int] = []
    joint_lines: list[bytes] = []
    length = _count(lines, 0, "frames")
    at = 1
    for frame in range(length):
        bodies = _count(lines, at, f"bodies in frame {frame + 1} of {length}")
        at += 1
        if bodies > MAX_PEOPLE:
            raise ValueError(f"it has {bodies:,} people in a frame, and the limit is {MAX_PEOPLE}")
        ids: list[bytes] = []
        for _ in range(bodies):
            if _count(lines, at + 1, f"joints in frame {frame + 1} of {length}") != _JOINTS:
                raise ValueError(f"a body in frame {frame + 1} does not have {_JOINTS} joints")
            body = lines[at].split(None, 1)[0]
            frames.append(frame)
            people.append(numbers.setdefault((body, ids.count(body)), len(numbers)))
            ids.append(body)
            at += 2 + _JOINTS
            joint_lines += lines[at - _JOINTS : at]
    if at != len(lines):
        raise ValueError("it is truncated" if at > len(lines) else f"it goes on after its {length} frames")
    rows = np.loadtxt(joint_lines, np.float32, comments=None, usecols=columns) if frames else np.zeros(0)
    poses = rows.reshape(-1, _JOINTS, len(columns))
    return Detections(
        length, np.array(frames, np.intp), poses, people, tracked=True, coordinates=len(columns), layout=NTU25
    )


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
        positions = NTUSkeletonFile(path).detections().values
        return bool((np.isfinite(positions).all(-1) & positions.any(-1)).any())
    except (OSError, ValueError, DataError):
        return True


def _count(lines: list[bytes], at: int, what: str) -> int:
    if at >= len(lines):
        raise ValueError(f"it is truncated before the number of {what}")
    if not lines[at].strip().isdigit():
        raise ValueError(f"the number of {what} is {lines[at][:40].decode(errors='replace')!r}")
    return int(lines[at])
