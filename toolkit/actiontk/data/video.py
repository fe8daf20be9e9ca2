"""Decoding video files with PyAV."""

import itertools
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from actiontk.errors import DataError
from actiontk.files import PathLike

MAX_PIXELS = 8192 * 8192


def read_video(path: PathLike, indices: Sequence[int] | None = None) -> NDArray[np.uint8]:
    """Decode a video to uint8 RGB: frames x height x width x 3.

    ``indices`` picks frames, counted from 0, in any order and with repeats.
    """
    if indices is None:
        return np.stack(list(FileFrames(Path(path))))
    order = [int(index) for index in indices]
    if not order or min(order) < 0:
        raise DataError(f"{path}: ask for at least one frame, counting from 0.")
    wanted, frames, count = set(order), {}, 0
    with closing(_decode(Path(path))) as decoded:
        for count, (frame, size) in enumerate(itertools.islice(decoded, max(order) + 1), 1):
            if count - 1 in wanted:
                frames[count - 1] = _to_rgb(frame, size)
    if count <= max(order):
        raise DataError(f"{path} has {count} frames, so there is no frame {max(order)}.")
    return np.stack([frames[index] for index in order])


class FileFrames:
    """The frames ``start:stop`` of a file, decoded as they are iterated.

    Frames are counted by decoding: headers are often wrong, and seeking is inexact.
    """

    def __init__(self, path: Path, start: int = 0, stop: int | None = None) -> None:
        self._path, self._start, self._stop = path, start, stop

    def __len__(self) -> int:
        return sum(1 for _ in self._frames())

    def __getitem__(self, index: int) -> NDArray[np.uint8]:
        return np.asarray(read_video(self._path, [self._start + index])[0])

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        return itertools.starmap(_to_rgb, self._frames())

    def _frames(self) -> Iterator[tuple[av.VideoFrame, tuple[int, int]]]:
        count = 0
        with closing(_decode(self._path)) as decoded:
            for count, frame in enumerate(itertools.islice(decoded, self._stop), 1):
                if count > self._start:
                    yield frame
        if count <= self._start:
            raise DataError(f"{self._path} has {count} frames, so there is no frame {self._start}.")


def _decode(path: Path) -> Generator[tuple[av.VideoFrame, tuple[int, int]], None, None]:
    """Yield each frame with the first one's width and height, which a stream may later change."""
    try:
        if path.stat().st_size == 0:
            raise DataError(f"{path} is empty.")
        # An absolute path is never taken for a URL, and a playlist cannot reach the network.
        options = {"protocol_whitelist": "file"}
        with av.open(str(path.absolute()), metadata_errors="ignore", options=options) as container:
            if not container.streams.video:
                raise DataError(f"{path} has no video stream.")
            stream = container.streams.video[0]
            if stream.codec_context is None:
                raise DataError(f"{path} uses a video codec that cannot be decoded.")
            if stream.width * stream.height > MAX_PIXELS:
                raise DataError(
                    f"{path} is {stream.width}x{stream.height}; the limit is {MAX_PIXELS:,} pixels."
                )
            stream.codec_context.thread_count = 1  # A threaded decode can hang when it is left early.
            size = None
            for frame in container.decode(stream):
                size = size or (frame.width, frame.height)
                yield frame, size
    except (av.FFmpegError, OSError) as error:
        raise DataError(f"{path} cannot be read as video: {error.strerror}.") from error


def _to_rgb(frame: av.VideoFrame, size: tuple[int, int]) -> NDArray[np.uint8]:
    pixels = frame.to_ndarray(format="rgb24", width=size[0], height=size[1])
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)), np.uint8)
