"""The video track of a file, read with PyAV. Its frames and their times are those that ffmpeg gives."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from actiontk.data.video.frames import check_frame_size
from actiontk.data.video.truncation import missing_bytes
from actiontk.errors import DataError

Decoded = tuple[float, av.VideoFrame]  # When a frame appears, in seconds from the file's start.

_DEFAULT_RATE = 25  # ffmpeg's, for a stream that states none.
# In these a frame has the same time whether it is reached by seeking or by decoding from the start.
_SEEKABLE = frozenset({"mov", "matroska", "avi"})
_WITHOUT_DISPLAY_TIMES = frozenset({"avi", "asf"})
_WITH_RELIABLE_DURATION = frozenset({"mov", "matroska"})
# Before version 19, which dropped this option, PyAV refuses a file whose tags are not UTF-8.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


@contextmanager
def open_track(path: Path) -> Iterator["VideoTrack"]:
    """Open a video file. Whatever is wrong with it, now or while it is read, raises ``DataError``."""
    try:
        if path.stat().st_size == 0:
            raise DataError(f"{path} is empty.")
        missing = missing_bytes(path)
        if missing:
            raise DataError(f"{path} is truncated: at least {missing:,} bytes are missing from its end.")
        # An absolute path is never taken for a URL, and a playlist cannot reach the network.
        options = {"protocol_whitelist": "file"}
        with av.open(str(path.absolute()), options=options, **ANY_TAGS) as container:
            yield VideoTrack(path, container)
    except (av.InvalidDataError, av.EOFError) as error:
        raise DataError(f"{path} is truncated or damaged, or is not a video.") from error
    except (av.FFmpegError, OSError) as error:
        raise DataError(f"{path} cannot be read as video: {error.strerror}.") from error


def best_stream(name: Path | str, container: InputContainer) -> av.VideoStream:
    """Return the video stream that ffmpeg would choose."""
    if container.format.name == "tty":  # FFmpeg would draw a text file as a terminal.
        raise DataError(f"{name} is text, not a video.")
    streams = [item for item in container.streams.video if not item.disposition & Disposition.attached_pic]
    if not streams:
        raise DataError(f"{name} has no video stream{', only audio' if container.streams.audio else ''}.")
    decodable = [item for item in streams if item.codec_context is not None]
    if not decodable:
        raise DataError(f"{name} uses a video codec that cannot be decoded.")
    stream = max(decodable, key=_preference)
    check_frame_size(name, stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.thread_count = 1  # A threaded decode can hang when it is left early.
    return stream


def _preference(stream: av.VideoStream) -> tuple[bool, int]:
    codec = stream.codec_context
    return bool(stream.disposition & Disposition.default), codec.width * codec.height


class VideoTrack:
    """The video stream of an open file.

    Attributes:
        period: The usual seconds between frames.
        failures: The time of each frame that could not be decoded so far.
    """

    def __init__(self, path: Path, container: InputContainer) -> None:
        self._path, self._container = path, container
        self.stream = best_stream(path, container)
        self.period = float(1 / (self.stream.guessed_rate or _DEFAULT_RATE))
        self.failures: list[float] = []
        self._format = container.format.name.partition(",")[0]
        self._tick = self.stream.time_base or 0
        self._origin = (container.start_time or 0) / av.time_base
        self._stated_duration = (container.duration or 0) / av.time_base

    def duration(self, last_time: float) -> float:
        """Return when the video ends, given its last frame's time. That frame may stay on screen for long."""
        stated = self._stated_duration if self._format in _WITH_RELIABLE_DURATION else 0
        return max(last_time + self.period, stated)

    def has_more_than(self, count: float, begin: float, end: float) -> bool:
        """Tell, without decoding, whether the header and the packets put more frames between two times."""
        if (min(end, self._stated_duration) - max(begin, 0)) / self.period <= count:
            return False
        with open_track(self._path) as again:
            stamps = (packet.dts for packet in again._packets() if packet.dts is not None)
            within = (1 for stamp in stamps if begin <= self._seconds(stamp) < end)
            return sum(itertools.islice(within, int(count) + 1)) > count

    def packet_times(self) -> list[float] | None:
        """Return the sorted times of the packets to be shown, or None if they cannot stand for frames."""
        codec = self.stream.codec_context.name
        if codec in ("vp8", "libvpx") or (codec, self._format) == ("mpeg4", "avi"):
            return None  # Some of their packets hold no frame.
        stamps, last_dts = [], None
        for packet in self._packets():
            stamp = self._stamp(packet)
            goes_back = packet.dts is not None and last_dts is not None and packet.dts < last_dts
            if stamp is None or goes_back:
                return None
            last_dts = packet.dts
            if not packet.is_discard:
                stamps.append(stamp)
        return [self._seconds(stamp) for stamp in sorted(stamps)]

    def frames_from(self, begin: float) -> tuple[av.VideoFrame, Iterator[Decoded]]:
        """Return the file's first frame, and the frames from ``begin`` or earlier."""
        frames = self._frames()
        first = next(frames, None)
        if first is None:
            raise DataError(f"{self._path} has no frames.")
        first_time, first_frame = first
        if begin > first_time and self._format in _SEEKABLE:
            return first_frame, self._seek(begin)
        return first_frame, itertools.chain([first], frames)

    def _seek(self, begin: float) -> Iterator[Decoded]:
        """Decode from a key frame at or before ``begin``. Where a seek lands late, go further back."""
        for margin in (0, 1, 30):
            self.failures = []
            try:
                self._container.seek(int((begin - margin + self._origin) / self._tick), stream=self.stream)
                frames = self._frames()
                time, frame = next(frames)
            except (av.FFmpegError, OverflowError, DataError, StopIteration):
                continue
            if frame.key_frame and self._stamp(frame) is not None and time <= begin:
                yield time, frame
                yield from frames
                return
        with open_track(self._path) as again:
            self.failures = again.failures
            yield from again._frames()

    def _frames(self) -> Iterator[Decoded]:
        """Give each frame its time. Where timestamps are missing or start again, time runs on."""
        shift, previous = 0.0, None
        for frame in self._pictures():
            expected = 0.0 if previous is None else previous + self.period
            stamp = self._stamp(frame)
            time = expected if stamp is None else self._seconds(stamp) + shift
            if previous is not None and time < previous:
                if self._format in _SEEKABLE:
                    time = previous
                else:
                    shift += expected - time
                    time = expected
            previous = time
            yield time, frame

    def _pictures(self) -> Iterator[av.VideoFrame]:
        """Go on past a damaged packet, as ffmpeg does, unless most are damaged."""
        good = bad = 0
        for packet in itertools.chain(self._packets(), [None]):  # None drains the decoder.
            try:
                frames = self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                bad += 1
                stamp = None if packet is None else self._stamp(packet)
                self.failures.append(
                    (good + bad - 1) * self.period if stamp is None else self._seconds(stamp)
                )
            else:
                good += len(frames)
                yield from frames
        if bad > good:
            raise DataError(f"{self._path} is damaged: {bad:,} of {bad + good:,} frames cannot be decoded.")

    def _packets(self) -> Iterator["av.Packet[av.VideoStream]"]:
        return (packet for packet in self._container.demux(self.stream) if packet.size)

    def _stamp(self, item: "av.VideoFrame | av.Packet[av.VideoStream]") -> int | None:
        return item.dts if self._format in _WITHOUT_DISPLAY_TIMES else item.pts

    def _seconds(self, stamp: int) -> float:
        return float(stamp * self._tick) - self._origin
