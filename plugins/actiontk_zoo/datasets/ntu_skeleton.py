"""NTU RGB+D's ``.skeleton`` files.

A file is a frame count and then, for each frame, a body count and the bodies. A body is a line that starts
with its id, a joint count, and a line for each joint that starts with x, y and z.
"""

import codecs
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from actiontk import Clip, FileSource, Skeleton
from actiontk_zoo.datasets.tracks import Track, assign_slots
from actiontk_zoo.layouts import NTU25

BODIES = 2
_JOINTS = len(NTU25)
_JOINT_FIELDS = 12


@dataclass(frozen=True)
class NTUSkeletonFile(FileSource):
    """The one or two real people in a ``.skeleton`` file."""

    clip_type: ClassVar[type[Clip]] = Skeleton

    def read(self) -> Skeleton:
        """Parse the file, follow bodies by their ids, and reject ghosts."""
        return Skeleton(assign_slots(read_tracks(self.path), BODIES), NTU25)


def read_tracks(path: Path) -> list[Track]:
    """Return each body of a file as it was recorded."""
    lines = list(filter(bytes.strip, path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()))
    if not lines:
        raise ValueError("it is empty")
    # Ids stay text, since they have more digits than a float. One id can occur twice in a frame.
    sightings: dict[tuple[bytes, int], list[tuple[int, int]]] = defaultdict(list)
    joint_lines: list[bytes] = []
    frames, at = _count(lines, 0, "frames"), 1
    for frame in range(frames):
        bodies, at = _count(lines, at, f"bodies in frame {frame + 1} of {frames}"), at + 1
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
        return []
    poses = np.loadtxt(joint_lines, np.float32, comments=None, usecols=(0, 1, 2)).reshape(-1, _JOINTS, 3)
    return [Track(seen[:, 0], poses[seen[:, 1]]) for seen in map(np.array, sightings.values())]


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
        return any(track.repaired() for track in read_tracks(path))
    except (OSError, ValueError):
        return True


def _count(lines: list[bytes], at: int, what: str) -> int:
    if at >= len(lines):
        raise ValueError(f"it is truncated before the number of {what}")
    if not lines[at].strip().isdigit():
        raise ValueError(f"the number of {what} is {lines[at][:40].decode(errors='replace')!r}")
    return int(lines[at])
