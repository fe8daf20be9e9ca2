"""Sequences of video frames that do their work only when a frame is asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from actiontk.data.limits import MAX_PIXELS
from actiontk.data.opencv import cv2
from actiontk.errors import DataError

Frame = NDArray[np.uint8]  # height x width x RGB

_SMALL_SIDE = 128
_LARGE_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 88)
# In a small frame a hand is a few pixels, so it keeps all its colour samples.
_SMALL_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


class Frames(Protocol):
    """What a video needs of its frames. A list or an array will do."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Frame: ...
    def __iter__(self) -> Iterator[Frame]: ...


class MappedFrames:
    """Frames with a function applied to each."""

    def __init__(self, frames: Frames, function: Callable[[Frame], Frame]) -> None:
        self._frames = frames
        self._function = function

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: int) -> Frame:
        return self._function(self._frames[index])

    def __iter__(self) -> Iterator[Frame]:
        return map(self._function, self._frames)


class ImageFrames:
    """Frames that are image files. As in a video file, all are scaled to the size of the first."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> Frame:
        frame, (height, width, _) = _read_image(self._paths[index]), self._first.shape
        if frame.shape == self._first.shape:
            return frame
        return np.asarray(cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA))

    def __iter__(self) -> Iterator[Frame]:
        return (self[index] if index else self._first for index in range(len(self)))

    @cached_property
    def _first(self) -> Frame:
        return _read_image(self._paths[0])


class JpegFrames:
    """Frames stored as JPEG images, followed by their offsets and their count."""

    def __init__(self, data: memoryview) -> None:
        count = int(np.frombuffer(data[-8:], "<i8")[0])
        self._offsets = np.frombuffer(data[-8 * (count + 2) : -8], "<i8")
        self._bytes = np.frombuffer(data, np.uint8)

    @staticmethod
    def encode(frames: Iterable[Frame]) -> bytes:
        """Compress frames one by one into the form that the constructor reads."""
        images = []
        for frame in frames:
            settings = _SMALL_JPEG if min(frame.shape[:2]) <= _SMALL_SIDE else _LARGE_JPEG
            images.append(cv2.imencode(".jpg", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), settings)[1].tobytes())
        index = np.array([0, *np.cumsum([len(image) for image in images]), len(images)], "<i8")
        return b"".join([*images, index.tobytes()])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> Frame:
        image = self._bytes[self._offsets[index] : self._offsets[index + 1]]
        return np.asarray(cv2.imdecode(image, cv2.IMREAD_COLOR_RGB))

    def __iter__(self) -> Iterator[Frame]:
        return (self[index] for index in range(len(self)))


def check_frame_size(path: Path, width: int, height: int) -> None:
    """Refuse frames that are past the limit."""
    if width * height > MAX_PIXELS:
        raise DataError(f"{path} is {width}x{height}; the limit is {MAX_PIXELS:,} pixels.")


def _read_image(path: Path) -> Frame:
    try:
        with Image.open(path) as header:  # OpenCV cannot tell a size without decoding.
            check_frame_size(path, *header.size)
        frame = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    except Image.DecompressionBombError as error:
        raise DataError(f"{path} is too large; the limit is {MAX_PIXELS:,} pixels.") from error
    except OSError as error:
        cause = error.strerror or "it is empty, truncated or another kind of file"
        raise DataError(f"{path} cannot be read as an image: {cause}.") from error
    if frame is None:
        raise DataError(f"{path} cannot be read as an image: it is truncated or damaged.")
    return np.asarray(frame)
