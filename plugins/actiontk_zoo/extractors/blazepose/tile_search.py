"""Finding people with BlazePose's own detector, in tiles, at a bounded cost."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from actiontk import Frame
from actiontk_zoo.extractors.blazepose.confirm import Estimator, confirm, has_room
from actiontk_zoo.extractors.blazepose.detector import Candidate
from actiontk_zoo.extractors.blazepose.pose import Pose
from actiontk_zoo.extractors.blazepose.region import Region
from actiontk_zoo.extractors.blazepose.windows import Windows

Detector = Callable[[Frame, Region], list[Candidate]]

_SWEPT_LEVELS = 3  # Of the pyramid, in the first frame.
# At the start, and after the last person was seen, every frame is searched until both of these have passed.
_EAGER_FRAMES, _EAGER_SECONDS = 15, 1.0
# Frames from one window to the next: while nobody is seen, while there is room for more, and when full.
_EMPTY_PAUSE, _OPEN_PAUSE, _FULL_PAUSE = 3, 6, 24
_FAILURES = 2  # The most candidates in a window that are checked in vain.
_LIKELY = 0.5  # Once someone is seen, candidates with lower scores are not worth checking.
_ZOOM = 0.85  # The side of a window that is tried again, as a share of the first.
_GUESSED_SIZES = (0.45, 0.7, 1.0)  # Of someone whom only their motion shows, as shares of the shorter side.


class TileSearch:
    """Sweeps the first frame with the detector, then shows it one window every few frames."""

    _windows: Windows

    def __init__(self, detector: Detector, estimate: Estimator, people: int) -> None:
        self._detector, self._estimate, self._people = detector, estimate, people
        self._shape: tuple[int, ...] = ()
        self._frames = self._waited = 0
        self._has_seen = False
        self._eager_until = (0, 0.0)  # A frame and a time.

    def extend(self, frame: Frame, time: float, poses: list[Pose], lost: Sequence[Region]) -> None:
        """Add newcomers to the poses that are known in the next frame."""
        if frame.shape != self._shape:
            self._shape, self._windows = frame.shape, Windows(*frame.shape[:2])
            self._sweep(frame, poses)
        for region in lost:
            self._look(frame, Region(region.x, region.y, min(2 * region.size, max(frame.shape))), poses)
        self._windows.watch(frame, [pose.box for pose in poses])
        self._has_seen = self._has_seen or bool(poses)
        if poses or self._frames == 0:
            self._eager_until = (self._frames + _EAGER_FRAMES, time + _EAGER_SECONDS)
        is_eager = self._frames < self._eager_until[0] or time < self._eager_until[1]
        self._waited += 1
        if self._waited >= self._pause(len(poses), is_eager):
            self._waited = 0
            self._take_turn(frame, poses, try_harder=is_eager and not self._has_seen)
        self._frames += 1

    def _pause(self, count: int, is_eager: bool) -> int:
        if count >= self._people:
            return _FULL_PAUSE
        if count:
            return max(1, _OPEN_PAUSE // count)  # The search keeps the same share of the time.
        return 1 if is_eager else _EMPTY_PAUSE

    def _sweep(self, frame: Frame, poses: list[Pose]) -> None:
        """Look at ever smaller tiles, until there is no room or they are smaller than the people found."""
        levels = self._windows.levels[:_SWEPT_LEVELS]
        for level in levels:
            smallest = min((pose.region.size for pose in poses), default=0.0)
            if len(poses) >= self._people or level[0].size < smallest:
                return
            for window in level:
                self._look(frame, window, poses)
        # A view so wide that people are small often has more of them, whom the edges of the tiles have cut.
        if any(pose.region.size < max(frame.shape) / 3 for pose in poses):
            for window, shift in itertools.product(levels[-1], (-0.25, 0.25)):
                if len(poses) < self._people:
                    x = window.x + shift * window.size
                    self._look(frame, Region(x, window.y, _ZOOM * window.size), poses)

    def _take_turn(self, frame: Frame, poses: list[Pose], try_harder: bool) -> None:
        """Look in the next window. If that finds nobody, ``try_harder`` tries two more ways."""
        x, y = self._windows.busiest()
        window = self._windows.next()
        self._look(frame, window, poses)
        if poses or not try_harder:
            return
        self._look(_brightened(frame), replace(window, size=_ZOOM * window.size, angle=-window.angle), poses)
        if poses or self._frames == 0:
            return
        # The landmark model can follow people whom the detector misses, such as those in depth video.
        size = min(frame.shape[:2]) * _GUESSED_SIZES[self._frames % len(_GUESSED_SIZES)]
        if pose := confirm(self._estimate, frame, Region(x, y, size), poses):
            poses.append(pose)

    def _look(self, frame: Frame, window: Region, poses: list[Pose]) -> None:
        # The detector was trained on whole pictures of people. In a tile, it takes many things for one.
        whole = window.size > 0.7 * max(frame.shape)
        failures = 0
        for region, score in self._detector(_without(frame, poses), window):
            if failures == _FAILURES or (poses and score < _LIKELY):
                return
            if not has_room(poses, self._people, region):
                continue
            vouched = whole and not poses and score >= _LIKELY
            if pose := confirm(self._estimate, frame, region, poses, vouched):
                poses.append(pose)
            else:
                failures += 1


def _without(frame: Frame, poses: Sequence[Pose]) -> Frame:
    """Paint over known people, since the detector tends to report only the clearest person in a window."""
    if not poses:
        return frame
    painted = frame.copy()
    for pose in poses:
        left, top, right, bottom = (max(0, round(edge)) for edge in pose.box)
        margin = round(0.04 * pose.region.size)  # The head reaches above its joints.
        area = painted[max(0, top - 2 * margin) : bottom, max(0, left - margin) : right + margin]
        if area.size:
            area[:] = cv2.mean(area)[:3]
    return painted


def _brightened(frame: Frame) -> Frame:
    """Stretch a frame's levels over the whole range, and lift those of a dark one."""
    sample = cv2.resize(frame, (64, 64), interpolation=cv2.INTER_NEAREST)
    low, high = np.percentile(sample, [1, 99])
    levels = np.clip((np.arange(256) - low) / (high - low + 1), 0, 1)
    gamma = np.log(0.45) / np.log(np.clip(levels[sample].mean(), 0.1, 0.45))
    return np.asarray(cv2.LUT(frame, (levels**gamma * 255).astype(np.uint8)), np.uint8)
