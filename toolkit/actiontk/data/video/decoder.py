"""The frames of a video file, decoded when they are asked for."""

import functools
import itertools
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from actiontk.console import logger
from actiontk.data.limits import MAX_FRAMES
from actiontk.data.video.depth import DEPTH_NOTE
from actiontk.data.video.frames import TIME_ROUNDING, Frame, LazyFrames, RateLimit, Sizing, TimedFrame, Times
from actiontk.data.video.rgb_converter import RGBConverter
from actiontk.data.video.times import on_screen
from actiontk.data.video.track import Decoded, VideoTrack, open_track
from actiontk.errors import DataError
from actiontk.files import PathLike

SPARE_FRAMES = 2  # By so many a segment may run past the end, since programs disagree about where that is.

_Lazy = tuple[float, Callable[[], Frame]]  # A frame's time, and a function that converts it to RGB.


def read_video(path: PathLike, indices: Sequence[int] | None = None) -> NDArray[np.uint8]:
    """Decode a video to uint8 RGB: frames x height x width x 3.

    ``indices`` picks frames, counted from 0, in any order and with repeats.
    """
    frames = FileFrames(Path(path))
    if indices is None:
        return np.stack(list(iter(frames)))
    return np.stack([frame for _, frame in frames.pick([int(index) for index in indices])])


@dataclass(frozen=True)
class FileFrames(LazyFrames):
    """Frames of a file: those within ``seconds``, and of those ``start:stop``.

    Frames are counted by decoding, since headers are often wrong.
    """

    path: Path
    start: int = 0
    stop: int | None = None
    seconds: tuple[float, float] = (-math.inf, math.inf)
    needed: Sizing | None = None
    corrected: bool = True
    _notes: set[str] = field(default_factory=set, compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: int) -> Frame:
        return self.pick([index])[0][1]

    def __iter__(self) -> Iterator[Frame]:
        return (convert() for _, convert in self._decode(MAX_FRAMES))

    @functools.cached_property
    def times(self) -> Times:
        """When each frame appears. Finding them decodes the file, without converting any frame."""
        return np.array([time for time, _ in self._decode(MAX_FRAMES)])

    def timed(self, max_fps: float | None = None) -> Iterator[TimedFrame]:
        """Yield times and frames in one pass. The frames that ``max_fps`` leaves out are not converted."""
        rate = RateLimit(max_fps)
        return ((time, convert()) for time, convert in self._decode() if rate.admits(time))

    def timed_clip(self) -> Iterator[TimedFrame]:
        """Yield every time and frame, and refuse a file that is too long to be one clip."""
        return ((time, convert()) for time, convert in self._decode(MAX_FRAMES))

    def pick(self, indices: Sequence[int]) -> list[TimedFrame]:
        """Return times and frames in any order, in one pass that ends at the last of them."""
        if not indices or min(indices) < 0:
            raise DataError(f"{self.path}: ask for at least one frame, counting from 0.")
        wanted, found, count = set(indices), {}, 0
        with closing(self._decode()) as decoded:
            for time, convert in itertools.islice(decoded, max(indices) + 1):
                if count in wanted:
                    found[count] = time, convert()
                count += 1
        if count <= max(indices):
            raise DataError(f"{self.path} has {count} frames, so there is no frame {max(indices)}.")
        return [found[index] for index in indices]

    def reduced(self, needed: Sizing) -> "FileFrames":
        """Return these frames at whatever size is quickest and no smaller than needed."""
        return replace(self, needed=needed)

    def as_stored(self) -> "FileFrames":
        """Return these frames without correcting their pixels' shape, high dynamic range or depth values."""
        return replace(self, corrected=False)

    def _decode(self, limit: float = math.inf) -> Generator[_Lazy, None, None]:
        begin, end = self.seconds
        with open_track(self.path) as track:
            if self.stop is None and track.has_more_than(limit + self.start, begin, end - TIME_ROUNDING):
                raise self._too_long()
            first, decoded = track.frames_from(begin - TIME_ROUNDING)
            converter = RGBConverter(self.path, track.stream, first, self.needed, self.corrected)
            if converter.is_depth:
                self._note(DEPTH_NOTE)
            segment = on_screen(self._checked_at_end(track, decoded), begin, end)
            count, size_has_changed = 0, False
            for time, frame in itertools.islice(segment, self.stop):
                if count - self.start >= limit:
                    raise self._too_long()
                if not size_has_changed and (frame.width, frame.height) != (first.width, first.height):
                    size_has_changed = True
                    self._note(
                        f"{self.path} changes from {first.width}x{first.height} to {frame.width}x"
                        f"{frame.height} at frame {count} ({time:g} s). All are scaled to the first size."
                    )
                if count >= self.start:
                    yield time, functools.partial(converter, frame)
                count += 1
            self._check_count(track, count)

    def _checked_at_end(self, track: VideoTrack, decoded: Iterator[Decoded]) -> Iterator[Decoded]:
        """Pass the frames on. If the file ends before the segment does, refuse the segment."""
        time = 0.0
        for time, frame in decoded:
            yield time, frame
        begin, end = self.seconds
        duration = track.duration(time)
        if begin > time + TIME_ROUNDING and begin >= duration - TIME_ROUNDING:
            raise self._no_frame(f"its last is at {time:g} s")
        if duration + max(SPARE_FRAMES * track.period, 0.1) + TIME_ROUNDING < end < math.inf:
            raise DataError(f"{self.path} lasts {duration:g} s, so a segment cannot end at {end:g} s.")

    def _check_count(self, track: VideoTrack, count: int) -> None:
        """After a whole pass, refuse a range without frames, and tell of frames that are missing."""
        if not count:
            raise self._no_frame("the picture starts later")
        if count <= self.start:
            raise DataError(f"{self.path} has {count} frames, so there is no frame {self.start}.")
        if self.stop is not None and self.stop > count + SPARE_FRAMES:
            self._note(f"{self.path} has {count:,} frames, but {self.stop:,} are asked for.")
        begin, end = self.seconds
        lost = sum(begin - TIME_ROUNDING <= time < end - TIME_ROUNDING for time in track.failures)
        if lost:
            where = "" if begin == -math.inf else f" in the segment from {begin:g} s"
            first = "first " if count == self.stop else ""
            self._note(
                f"{self.path}: {lost:,} of its {first}{lost + count:,} frames{where} cannot be decoded,"
                " and are left out."
            )

    def _note(self, text: str) -> None:
        """Warn once, however many passes are made."""
        if text not in self._notes:
            self._notes.add(text)
            logger.warning(text)

    def _no_frame(self, cause: str) -> DataError:
        return DataError(f"{self.path} has no frame in the segment from {self.seconds[0]:g} s: {cause}.")

    def _too_long(self) -> DataError:
        return DataError(
            f"{self.path} has over {MAX_FRAMES:,} frames, the limit for a clip."
            " Cut it into segments, or use predict --timeline."
        )
