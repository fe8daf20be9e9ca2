"""A clip's size and length, and those typical of many clips."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from actiontk.data.clips import Clip

Shape = tuple[int, ...]
DEFAULT_FPS = 30.0  # For frames that have no times.
_DEFAULT_SECONDS = 2.0


class ClipInfo(NamedTuple):
    """What is known about a cached clip without decoding it. ``fps`` is None if it has no times."""

    frame_shape: Shape
    frames: int
    fps: float | None
    is_empty: bool

    @staticmethod
    def of(clip: Clip) -> "ClipInfo":
        """Describe a clip."""
        return ClipInfo(clip.frame_shape, len(clip), frame_rate(clip), clip.is_empty)


class Timing(NamedTuple):
    """The median frames, rate and seconds of the training clips. Samplers and the timeline follow them."""

    frames: float | None = None
    fps: float | None = None
    seconds: float | None = None

    def clip_seconds(self, fps: float) -> float:
        """Return a typical clip's length. ``fps`` is used if the clips had no times."""
        if self.seconds:
            return self.seconds
        return self.frames / fps if self.frames else _DEFAULT_SECONDS

    @staticmethod
    def of(clips: Sequence[ClipInfo]) -> "Timing":
        """Summarise clips. The rate and the seconds come from those that have times."""
        frames = statistics.median(clip.frames for clip in clips)
        timed = [(clip.fps, clip.frames / clip.fps) for clip in clips if clip.fps]
        if not timed:
            return Timing(frames)
        rates, seconds = zip(*timed, strict=True)
        return Timing(frames, statistics.median_low(rates), statistics.median(seconds))


def frame_rate(clip: Clip) -> float | None:
    """Return a clip's mean frames a second, or None if it has no times or one frame."""
    times = clip.times
    if times is None or len(times) < 2 or times[-1] <= times[0]:
        return None
    return float(np.round((len(times) - 1) / (times[-1] - times[0]), 3))
