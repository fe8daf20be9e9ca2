"""The parts of a clip that can be hidden from a model: regions of a video, and joints of a skeleton."""

import itertools
import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.drawing import seen_joints
from actiontk.data.video.frames import Frame
from actiontk.report.previews import BODIES

Mask = NDArray[np.bool_]

_REGIONS = 30  # About this many, since each costs a pass through the model.


class Parts(ABC):
    """A clip, divided into a table of parts.

    Attributes:
        present: Which cells of the table hold a part.
    """

    present: Mask

    @abstractmethod
    def without(self, hidden: Mask) -> Clip:
        """Return the clip with these parts hidden from start to end."""


class Regions(Parts):
    """Rows x columns of nearly square regions. A hidden one takes the first frame's median colour.

    That colour is usually the background's, so it adds no object, and depth video stays black.
    """

    def __init__(self, clip: Video) -> None:
        first = next(iter(clip.frames))
        height, width = first.shape[:2]
        rows = min(max(round(math.sqrt(_REGIONS * height / width)), 1), _REGIONS)
        columns = min(max(round(math.sqrt(_REGIONS * width / height)), 1), _REGIONS)
        self.present = np.ones((rows, columns), bool)
        self._clip = clip
        self._colour = np.median(first, axis=(0, 1)).astype(np.uint8)

    def without(self, hidden: Mask) -> Video:
        """Cover these regions. Frames are covered as they are used, so no video is held in memory."""

        def cover(frame: Frame) -> Frame:
            rows = _slices(frame.shape[0], hidden.shape[0])
            columns = _slices(frame.shape[1], hidden.shape[1])
            covered = frame.copy()
            for row, column in np.argwhere(hidden):
                covered[rows[row], columns[column]] = self._colour
            return covered

        return self._clip.map(cover)


class Joints(Parts):
    """Bodies x joints. A hidden joint keeps its mean place on the body, and moves only as the body does.

    Zeros would not hide a joint: a model would see it leap to the origin.
    """

    def __init__(self, clip: Skeleton) -> None:
        self._clip = clip
        self._seen = seen_joints(clip)
        self.present = np.asarray(self._seen.any(0))[:BODIES]

    def without(self, hidden: Mask) -> Skeleton:
        """Hold these joints still."""
        joints = self._clip.joints.copy()
        for body in np.flatnonzero(hidden.any(1)):
            seen = self._seen[:, body]
            positions = np.ma.masked_array(self._clip.joints[:, body])
            positions[~seen] = np.ma.masked
            # The median joint's path is the body's, which one moving limb does not shift.
            path = np.ma.median(positions - positions.mean(0), axis=1, keepdims=True)
            still = path + (positions - path).mean(0)
            chosen = seen & hidden[body]
            joints[:, body][chosen] = still[chosen]
        return self._clip.with_joints(joints)


def parts_of(clip: Clip) -> Parts | None:
    """Divide a clip. Return None for a kind that the page cannot draw."""
    if isinstance(clip, Video):
        return Regions(clip)
    if isinstance(clip, Skeleton):
        return Joints(clip)
    return None


def _slices(length: int, count: int) -> list[slice]:
    edges = np.linspace(0, length, count + 1).round().astype(int)
    return [slice(start, end) for start, end in itertools.pairwise(edges)]
