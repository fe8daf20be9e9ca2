"""Following people from frame to frame."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from actiontk import Frame
from actiontk.utils import cheapest_pairs
from actiontk_zoo.extractors.blazepose.confirm import Estimator, confirm
from actiontk_zoo.extractors.blazepose.pose import Pose
from actiontk_zoo.extractors.blazepose.region import Box, Floats, Region
from actiontk_zoo.extractors.blazepose.track import Track, colours

_PATIENCE = 1.5  # Seconds for which a person who is out of sight keeps their id.
_RETRY = 3  # Such a person is looked for in this many frames, and then once in this many.
_MAX_COST = 1.0  # From this ``Track.cost``, a pose is someone else's.
_CLOSE = 0.25  # The ``Region.distance`` within which two people may overlap.


@dataclass(frozen=True, eq=False)
class TrackedPerson:
    """Someone in one frame.

    Attributes:
        id: Counts from 0, and stays the same for as long as the person is followed.
        box: Left, top, right and bottom of the joints, in pixels.
        joints: 33 x 3: x and y in pixels, and depth from the hips on the same scale.
        scores: How likely each joint is to be visible.
    """

    id: int
    box: Box
    joints: Floats
    scores: Floats


class Search(Protocol):
    """Finds the people whom a tracker does not follow yet."""

    def extend(self, frame: Frame, time: float, poses: list[Pose], lost: Sequence[Region]) -> None:
        """Add newcomers to the poses in the next frame. Someone has just vanished from each of ``lost``."""


class Tracker:
    """Follows at most ``people`` people through the frames of one video, in constant memory."""

    def __init__(self, estimate: Estimator, search: Search, people: int) -> None:
        self._estimate, self._search, self._people = estimate, search, people
        self._tracks: list[Track] = []
        self._ids = itertools.count()

    def push(self, frame: Frame, time: float) -> list[TrackedPerson]:
        """Take the next RGB frame and its time in seconds, and return the people in it, by id."""
        self._tracks = [track for track in self._tracks if not track.misses or time - track.seen <= _PATIENCE]
        poses, lost = self._follow(frame, time)
        self._search.extend(frame, time, poses, lost)
        poses.sort(key=lambda pose: pose.region.size, reverse=True)
        self._assign(frame, time, poses[: self._people])
        seen = [track for track in self._tracks if not track.misses]
        return [
            TrackedPerson(track.id, track.pose.box, track.pose.joints, track.pose.scores) for track in seen
        ]

    def _follow(self, frame: Frame, time: float) -> tuple[list[Pose], list[Region]]:
        """Estimate a pose where each person is expected. Return the poses, and where someone has vanished."""
        poses: list[Pose] = []
        lost = []
        for track in sorted(self._tracks, key=lambda track: track.misses):
            region = track.expected(time)
            if not track.misses:
                pose = self._estimate(frame, region)
                if not pose.shows_in(frame):
                    lost.append(region)
                elif not any(pose.repeats(other) for other in poses):
                    poses.append(pose)
            elif len(poses) < self._people and (track.misses < _RETRY or track.misses % _RETRY == 0):
                found = confirm(self._estimate, frame, region, poses)
                if found:
                    poses.append(found)
        return poses, lost

    def _assign(self, frame: Frame, time: float, poses: list[Pose]) -> None:
        """Give each pose to the track that it is most like, or to a new one."""
        looks = [colours(frame, pose) for pose in poses]
        costs = np.zeros((len(poses), len(self._tracks)))
        for row, column in np.ndindex(costs.shape):
            costs[row, column] = min(self._tracks[column].cost(poses[row], looks[row], time), _MAX_COST)
        pairs = cheapest_pairs(costs)
        owners = {row: self._tracks[column] for row, column in pairs if costs[row, column] < _MAX_COST}

        expected = {track: track.expected(time) for track in self._tracks}
        for track in self._tracks:
            track.misses += 1
        for row, pose in enumerate(poses):
            if row not in owners:
                self._tracks.append(Track(next(self._ids), pose, looks[row], time))
                continue
            others = [region for track, region in expected.items() if track is not owners[row]]
            alone = all(region.distance(pose.region) > _CLOSE for region in others)
            owners[row].update(pose, looks[row], time, alone)
