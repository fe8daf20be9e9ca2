"""Decoding video files with PyAV. The frames, and their times, are those that ffmpeg shows."""

import itertools
import math
from collections.abc import Container, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

from actiontk.data.limits import MAX_FRAMES
from actiontk.data.video.frames import Frame, check_frame_size
from actiontk.data.video.rgb_converter import RGBConverter, Sizing
from actiontk.data.video.truncation import missing_bytes
from actiontk.errors import DataError
from actiontk.files import PathLike

Timed = tuple[float, av.VideoFrame]  # When a frame appears, in seconds from the file's start.

_ROUNDING = 0.001  # Users and Matroska files round times to milliseconds.
_EMPTY = np.empty((0, 0, 3), np.uint8)
_DEFAULT_RATE = 25  # ffmpeg's, for a stream that states none.
# In these a frame has the same time whether it is reached by seeking or by decoding from the start.
_SEEKABLE = frozenset({"mov", "matroska", "avi"})
# Before version 19, which dropped this option, PyAV refuses a file whose tags are not UTF-8.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def read_video(path: PathLike, indices: Sequence[int] | None = None) -> NDArray[np.uint8]:
    """Decode a video to uint8 RGB: frames x height x width x 3.

    ``indices`` picks frames, counted from 0, in any order and with repeats.
    """
    frames = FileFrames(Path(path))
    return np.stack(list(iter(frames)) if indices is None else frames.pick([int(index) for index in indices]))


@dataclass(frozen=True)
class FileFrames:
    """Frames of a file, decoded as they are iterated: those within ``seconds``, and of those ``start:stop``.

    Frames are counted by decoding, since headers are often wrong.
    """

    path: Path
    start: int = 0
    stop: int | None = None
    seconds: tuple[float, float] = (-math.inf, math.inf)
    needed: Sizing | None = None

    def __len__(self) -> int:
        return sum(1 for _ in self._decode(MAX_FRAMES, wanted=()))

    def __getitem__(self, index: int) -> Frame:
        return self.pick([index])[0]

    def __iter__(self) -> Iterator[Frame]:
        return (frame for _, frame in self._decode(MAX_FRAMES))

    def reduced(self, needed: Sizing) -> "FileFrames":
        """Return these frames in the same shape, at whatever size is quickest and no smaller than needed."""
        return replace(self, needed=needed)

    def timed(self) -> Iterator[tuple[float, Frame]]:
        """Yield each frame with its time in seconds, however many there are."""
        return self._decode()

    def pick(self, indices: Sequence[int]) -> list[Frame]:
        """Return frames in any order, in one pass that ends at the last of them."""
        if not indices or min(indices) < 0:
            raise DataError(f"{self.path}: ask for at least one frame, counting from 0.")
        with closing(self._decode(wanted=set(indices))) as decoded:
            frames = [frame for _, frame in itertools.islice(decoded, max(indices) + 1)]
        if len(frames) <= max(indices):
            raise DataError(f"{self.path} has {len(frames)} frames, so there is no frame {max(indices)}.")
        return [frames[index] for index in indices]

    def _decode(
        self, limit: float = math.inf, wanted: Container[int] | None = None
    ) -> Generator[tuple[float, Frame], None, None]:
        """Yield times and frames. Those that are not ``wanted`` are left empty, to save converting them."""
        begin, end = (time - _ROUNDING for time in self.seconds)
        with _opened(self.path) as decoder:
            if self.stop is None and decoder.has_more_than(limit + self.start, begin, end):
                raise self._too_long()
            display, frames = decoder.frames_from(begin, self.needed)
            count, time = 0, 0.0
            for time, frame in frames:
                if time >= end:
                    break
                count += time >= begin
                if (index := count - self.start - 1) >= limit:
                    raise self._too_long()
                if index >= 0:
                    yield time, display(frame) if wanted is None or index in wanted else _EMPTY
                if count == self.stop:
                    break
        if not count:
            cause = f"its last is at {time:g} s" if time < begin else f"the next is at {time:g} s"
            raise DataError(f"{self.path} has no frame in the segment from {self.seconds[0]:g} s: {cause}.")
        if count <= self.start:
            raise DataError(f"{self.path} has {count} frames, so there is no frame {self.start}.")

    def _too_long(self) -> DataError:
        return DataError(
            f"{self.path} has over {MAX_FRAMES:,} frames, the limit for a clip."
            " Cut it into segments, or use predict --timeline."
        )


@contextmanager
def _opened(path: Path) -> Iterator["_Decoder"]:
    try:
        if path.stat().st_size == 0:
            raise DataError(f"{path} is empty.")
        if missing := missing_bytes(path):
            raise DataError(f"{path} is truncated: at least {missing:,} bytes are missing from its end.")
        # An absolute path is never taken for a URL, and a playlist cannot reach the network.
        options = {"protocol_whitelist": "file"}
        with av.open(str(path.absolute()), options=options, **_ANY_TAGS) as container:
            yield _Decoder(path, container)
    except (av.InvalidDataError, av.EOFError) as error:
        raise DataError(f"{path} is truncated or damaged, or is not a video.") from error
    except (av.FFmpegError, OSError) as error:
        raise DataError(f"{path} cannot be read as video: {error.strerror}.") from error


def _preference(stream: av.VideoStream) -> tuple[bool, int]:
    codec = stream.codec_context
    return bool(stream.disposition & Disposition.default), codec.width * codec.height


class _Decoder:
    """The video stream that ffmpeg would choose from an open file."""

    def __init__(self, path: Path, container: InputContainer) -> None:
        self._path, self._container = path, container
        streams = [
            item for item in container.streams.video if not item.disposition & Disposition.attached_pic
        ]
        if container.format.name == "tty":  # FFmpeg would draw a text file as a terminal.
            raise DataError(f"{path} is text, not a video.")
        if not streams:
            raise DataError(f"{path} has no video stream{', only audio' if container.streams.audio else ''}.")
        if not (streams := [item for item in streams if item.codec_context is not None]):
            raise DataError(f"{path} uses a video codec that cannot be decoded.")
        self._stream = max(streams, key=_preference)
        codec = self._stream.codec_context
        check_frame_size(path, codec.width, codec.height)
        codec.thread_count = 1  # A threaded decode can hang when it is left early.
        self._format = container.format.name.partition(",")[0]
        self._tick = self._stream.time_base or 0
        self._origin = (container.start_time or 0) / av.time_base
        self._period = float(1 / (self._stream.guessed_rate or _DEFAULT_RATE))

    def has_more_than(self, count: float, begin: float, end: float) -> bool:
        """Tell, without decoding, whether the header and the packets put more frames between two times."""
        duration = (self._container.duration or 0) / av.time_base
        if (min(end, duration) - max(begin, 0)) / self._period <= count:
            return False
        with _opened(self._path) as again:
            stamps = (packet.dts for packet in again._packets() if packet.dts is not None)
            within = (1 for stamp in stamps if begin <= self._seconds(stamp) < end)
            return sum(itertools.islice(within, int(count) + 1)) > count

    def frames_from(self, begin: float, needed: Sizing | None) -> tuple[RGBConverter, Iterator[Timed]]:
        """Return how to show the frames, as the file's first says, and those from ``begin`` or earlier."""
        frames = self._frames()
        if (first := next(frames, None)) is None:
            raise DataError(f"{self._path} has no frames.")
        seeks = begin > first[0] and self._format in _SEEKABLE
        return RGBConverter(first[1], needed), self._seek(begin) if seeks else itertools.chain(
            [first], frames
        )

    def _seek(self, begin: float) -> Iterator[Timed]:
        """Decode from a key frame at or before ``begin``. Where a seek lands late, go further back."""
        for margin in (0, 1, 30):
            try:
                target = int((begin - margin + self._origin) / self._tick)
                self._container.seek(target, stream=self._stream)
                frames = self._frames()
                landed = next(frames, None)
            except (av.FFmpegError, OverflowError, DataError):
                continue
            if landed and landed[1].key_frame and self._stamp(landed[1]) is not None and landed[0] <= begin:
                yield landed
                yield from frames
                return
        with _opened(self._path) as again:
            yield from again._frames()

    def _frames(self) -> Iterator[Timed]:
        """Give each frame its time. Where timestamps are missing or start again, time runs on."""
        shift, previous = 0.0, None
        for frame in self._pictures():
            expected = 0.0 if previous is None else previous + self._period
            stamp = self._stamp(frame)
            time = expected if stamp is None else self._seconds(stamp) + shift
            if previous is not None and time < previous:
                shift += 0 if self._format in _SEEKABLE else expected - time
                time = previous if self._format in _SEEKABLE else expected
            previous = time
            yield time, frame

    def _pictures(self) -> Iterator[av.VideoFrame]:
        """Go on past a damaged packet, as ffmpeg does, unless most are damaged."""
        good = bad = 0
        for packet in itertools.chain(self._packets(), [None]):  # None drains the decoder.
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                bad += 1
            else:
                good += len(frames)
                yield from frames
        if bad > good:
            raise DataError(f"{self._path} is damaged: {bad:,} of {bad + good:,} frames cannot be decoded.")

    def _packets(self) -> Iterable["av.Packet[av.VideoStream]"]:
        return (packet for packet in self._container.demux(self._stream) if packet.size)

    def _stamp(self, frame: av.VideoFrame) -> int | None:
        return frame.dts if self._format in ("avi", "asf") else frame.pts  # These two store no display times.

    def _seconds(self, stamp: int) -> float:
        return float(stamp * self._tick) - self._origin
