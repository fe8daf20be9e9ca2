"""Sequences of video frames that do their work only when a frame is asked for."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from actiontk.data.opencv import cv2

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
