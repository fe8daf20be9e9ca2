"""Choosing a video's frames in one pass, with memory that does not grow with its length."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from actiontk import Frame, Video

ASSUMED_FPS = 30.0  # For frames that have no times, such as a folder of images.
_ROUNDING = 0.002  # Seconds. Some files round their times to milliseconds.
_SPARE = 8  # `spread` keeps up to this many items for each that it returns.


class TimedFrame(NamedTuple):
    """A frame and when it appears. Unless ``known``, the time comes from ``ASSUMED_FPS``."""

    seconds: float
    frame: Frame
    known: bool = True


class EvenRate:
    """Lets through evenly spaced frames, at most ``fps`` a second: every second one of 25, for 15."""

    def __init__(self, fps: float) -> None:
        self._gap = 1 / fps - _ROUNDING
        self._last = -math.inf

    def admits(self, seconds: float) -> bool:
        """Tell whether the frame at this time is due. Times must be given in order."""
        if seconds - self._last < self._gap:
            return False
        self._last = seconds
        return True


def timed_frames(video: Video, fps: float | None = None) -> Iterator[TimedFrame]:
    """Yield a video's frames: all of them, or at most ``fps`` a second."""
    limit = None if fps is None else EvenRate(fps)
    for index, (seconds, frame) in enumerate(video.timed()):
        item = TimedFrame(index / ASSUMED_FPS if seconds is None else seconds, frame, seconds is not None)
        if limit is None or limit.admits(item.seconds):
            yield item


def spread[Item, Prepared](
    items: Iterable[Item], count: int, prepare: Callable[[Item], Prepared]
) -> list[Prepared]:
    """Return ``count`` evenly spaced items out of an unknown number, or all if there are no more than that.

    Candidates are stored as ``prepare`` returns them, so it should make them small.
    """
    kept: list[Prepared] = []
    stride = 1
    for index, item in enumerate(items):
        if index % stride == 0:
            kept.append(prepare(item))
        if len(kept) > _SPARE * count:
            kept = kept[::2]
            stride *= 2
    if len(kept) <= count:
        return kept
    return [kept[(2 * part + 1) * len(kept) // (2 * count)] for part in range(count)]
