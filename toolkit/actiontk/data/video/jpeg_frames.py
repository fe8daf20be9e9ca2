"""Video as the cache stores it. Models are trained on these JPEG settings, so they must never change."""

from collections.abc import Iterable

import numpy as np

from actiontk.data.opencv import cv2
from actiontk.data.video.frames import Frame, LazyFrames, TimedFrame, Times

_SMALL_SIDE = 128
_LARGE_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 88)
# In a small frame a hand is a few pixels, so it keeps all its colour samples.
_SMALL_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


class JpegFrames(LazyFrames):
    """JPEG images, followed by their times (NaN if unknown), their offsets and their count."""

    def __init__(self, data: memoryview) -> None:
        count = int(np.frombuffer(data[-8:], "<i8")[0])
        self._offsets = np.frombuffer(data[-8 * (count + 2) : -8], "<i8")
        self._times = np.frombuffer(data, "<f8", count, offset=self._offsets[-1])
        self._bytes = np.frombuffer(data, np.uint8)

    @staticmethod
    def encode(frames: Iterable[TimedFrame]) -> bytes:
        """Compress frames one by one into the form that the constructor reads."""
        images, times = [], []
        for time, frame in frames:
            settings = _SMALL_JPEG if min(frame.shape[:2]) <= _SMALL_SIDE else _LARGE_JPEG
            _, image = cv2.imencode(".jpg", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), settings)
            images.append(image.tobytes())
            times.append(np.nan if time is None else time)
        ends = np.cumsum([len(image) for image in images])
        index = np.array([0, *ends, len(images)], "<i8")
        return b"".join([*images, np.array(times, "<f8").tobytes(), index.tobytes()])

    def __len__(self) -> int:
        return len(self._times)

    def __getitem__(self, index: int) -> Frame:
        index = range(len(self))[index]
        image = self._bytes[self._offsets[index] : self._offsets[index + 1]]
        return np.asarray(cv2.imdecode(image, cv2.IMREAD_COLOR_RGB))

    @property
    def times(self) -> Times | None:
        """The times that the frames had when they were stored."""
        return None if np.isnan(self._times[:1]).all() else self._times
