"""When a video file's frames appear, and which of them belong to a segment."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from actiontk.data.video.frames import TIME_ROUNDING, Times
from actiontk.data.video.track import open_track
from actiontk.errors import DataError
from actiontk.files import PathLike

_CHECKED_FRAMES = 4  # So many are decoded, to see whether the packets' times are the frames'.
_STILL_SECONDS = 0.5  # A frame from before a segment belongs to it if it stays on screen for longer.


def frame_times(path: PathLike) -> Times:
    """Return when each frame of a video file appears, in seconds on a player's clock.

    These are the times of ``Video.times`` and ``VideoSegment``. The first is above 0 if the picture starts
    after the sound. Most files are not decoded for this, so a damaged frame is listed too.
    """
    return _scan(Path(path), _version(Path(path)))[0]


def video_duration(path: PathLike) -> float:
    """Return when a video file ends, in seconds on the clock of ``frame_times``."""
    return _scan(Path(path), _version(Path(path)))[1]


def frames_between(times: Times, start: float, end: float) -> slice:
    """Return the frames that a ``VideoSegment`` from ``start`` to ``end`` has, given all frames' times."""
    before = max(0, int(np.searchsorted(times, start - TIME_ROUNDING)) - 1)
    numbered = ((float(times[index]), index) for index in range(before, len(times)))
    indices = [index for _, index in on_screen(numbered, start, end)]
    return slice(indices[0], indices[-1] + 1) if indices else slice(0, 0)


def on_screen[Item](
    frames: Iterable[tuple[float, Item]], start: float, end: float
) -> Iterator[tuple[float, Item]]:
    """Yield the frames that appear from ``start`` until just before ``end``, with their times.

    A screen recording has no new frame while nothing moves. So the frame before ``start`` comes first if
    it stays for long, or is the only one. The caller must check that the video lasts until then.
    """
    earlier: list[tuple[float, Item]] = []
    for time, frame in frames:
        if time < start - TIME_ROUNDING:
            earlier = [(start, frame)]
            continue
        if time >= end - TIME_ROUNDING:
            break
        if time - start > _STILL_SECONDS:
            yield from earlier
        earlier = []
        yield time, frame
    yield from earlier


def _version(path: Path) -> tuple[int, ...]:
    try:
        stat = path.stat()
    except OSError as error:
        raise DataError(f"{path} cannot be read as video: {error.strerror}.") from error
    return stat.st_ino, stat.st_size, stat.st_ctime_ns


@functools.lru_cache(maxsize=16)  # A list of segments asks about the same file for each row.
def _scan(path: Path, version: tuple[int, ...]) -> tuple[Times, float]:
    with open_track(path) as track:
        listed = track.packet_times() or []
    with open_track(path) as track:
        _, frames = track.frames_from(-math.inf)
        decoded = (time for time, _ in frames)
        first = list(itertools.islice(decoded, _CHECKED_FRAMES))
        times = np.array(listed if listed[:_CHECKED_FRAMES] == first else [*first, *decoded])
        times.flags.writeable = False
        return times, track.duration(float(times[-1]))
