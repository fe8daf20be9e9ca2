"""Sequences of video frames that do their work only when a frame is asked for."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from actiontk.data.limits import MAX_PIXELS
from actiontk.errors import DataError

Frame = NDArray[np.uint8]  # height x width x RGB
Times = NDArray[np.float64]  # When each frame appears, in seconds.
TimedFrame = tuple[float | None, Frame]
Sizing = Callable[[int, int], tuple[int, int]]  # From a frame's height and width to those that are needed.

TIME_ROUNDING = 0.001  # Users and Matroska files round times to milliseconds.


class Frames(Protocol):
    """What a video needs of its frames. A list or an array will do."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Frame: ...
    def __iter__(self) -> Iterator[Frame]: ...


class RateLimit:
    """Lets through the first frame of every ``1 / max_fps`` seconds, and every frame that has no time."""

    def __init__(self, max_fps: float | None) -> None:
        if max_fps is not None and not 0 < max_fps < math.inf:
            raise ValueError(f"max_fps must be above 0, not {max_fps}")
        self._max_fps = max_fps
        self._first_time: float | None = None
        self._last_slot = -1

    def admits(self, time: float | None) -> bool:
        """Tell whether to keep the next frame."""
        if time is None or self._max_fps is None:
            return True
        if self._first_time is None:
            self._first_time = time
        slot = math.floor((time - self._first_time + TIME_ROUNDING) * self._max_fps)
        is_new = slot > self._last_slot
        self._last_slot = slot
        return is_new


class LazyFrames(ABC):
    """Frames that may know their times. The defaults suit frames that are quick to reach in any order."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, index: int) -> Frame: ...

    def __iter__(self) -> Iterator[Frame]:
        return (self[index] for index in range(len(self)))

    @property
    def times(self) -> Times | None:
        """When each frame appears, in seconds, if that is known."""
        return None

    def timed(self, max_fps: float | None = None) -> Iterator[TimedFrame]:
        """Yield times and frames in order, at no more than ``max_fps``."""
        times, limit = self.times, RateLimit(max_fps)
        if times is None:
            return ((None, frame) for frame in self)
        return ((time, self[index]) for index, time in enumerate(times.tolist()) if limit.admits(time))

    def timed_clip(self) -> Iterator[TimedFrame]:
        """Yield every time and frame of a clip. Unlike a recording, a clip has a limit on its length."""
        return self.timed()

    def pick(self, indices: Sequence[int]) -> list[TimedFrame]:
        """Return the times and frames at these positions."""
        times = self.times
        return [(None if times is None else times[index], self[index]) for index in indices]

    def reduced(self, needed: Sizing) -> "LazyFrames":
        """Return these frames at whatever size is quickest and no smaller than needed."""
        return self

    def as_stored(self) -> "LazyFrames":
        """Return these frames without correcting their pixels' shape, high dynamic range or depth values."""
        return self


class ListedFrames(LazyFrames):
    """Any sequence of frames, with the times that a caller gives."""

    def __init__(self, frames: Frames, times: Times | None) -> None:
        self._frames = frames
        self._times = times

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: int) -> Frame:
        return self._frames[index]

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._frames)

    @property
    def times(self) -> Times | None:
        """The times that were given."""
        return self._times

    def timed(self, max_fps: float | None = None) -> Iterator[TimedFrame]:
        """Yield times and frames in one pass, at no more than ``max_fps``."""
        times = itertools.repeat(None) if self._times is None else self._times.tolist()
        limit = RateLimit(max_fps)
        return ((time, frame) for time, frame in zip(times, self._frames, strict=False) if limit.admits(time))


@dataclass(frozen=True)
class MappedFrames(LazyFrames):
    """Frames with a function applied to each."""

    frames: LazyFrames
    function: Callable[[Frame], Frame]

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> Frame:
        return self.function(self.frames[index])

    def __iter__(self) -> Iterator[Frame]:
        return map(self.function, self.frames)

    @property
    def times(self) -> Times | None:
        """The times of the frames beneath."""
        return self.frames.times

    def timed(self, max_fps: float | None = None) -> Iterator[TimedFrame]:
        """Yield times and frames in order, at no more than ``max_fps``."""
        return ((time, self.function(frame)) for time, frame in self.frames.timed(max_fps))

    def timed_clip(self) -> Iterator[TimedFrame]:
        """Yield every time and frame of a clip."""
        return ((time, self.function(frame)) for time, frame in self.frames.timed_clip())

    def pick(self, indices: Sequence[int]) -> list[TimedFrame]:
        """Return the times and frames at these positions."""
        return [(time, self.function(frame)) for time, frame in self.frames.pick(indices)]

    def as_stored(self) -> "MappedFrames":
        """Apply the function to the uncorrected frames."""
        return MappedFrames(self.frames.as_stored(), self.function)


def check_frame_size(name: Path | str, width: int, height: int) -> None:
    """Refuse frames that are past the limit."""
    if width * height > MAX_PIXELS:
        raise DataError(f"{name} is {width}x{height}; the limit is {MAX_PIXELS:,} pixels.")
