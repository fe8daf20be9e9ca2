"""From a decoder's frame to the RGB picture that a player shows."""

import math
from collections.abc import Callable

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from actiontk.data.frames import Frame
from actiontk.data.opencv import cv2

Sizing = Callable[[int, int], tuple[int, int]]  # From a frame's height and width to those that are needed.

_PLANAR_8_BIT = frozenset({"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"})


class Display:
    """Converts the frames of one stream. All get the size and the orientation of the first, as in ffmpeg.

    With ``needed``, frames are halved before they become RGB, for as long as they stay that large.
    """

    def __init__(self, first: av.VideoFrame, needed: Sizing | None = None) -> None:
        self._converter = VideoReformatter()  # Setting one up costs about as much as using it.
        matrix = first.side_data.get("DISPLAYMATRIX")
        # A pixel at x, y is shown at a x + c y, b x + d y.
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        angle = round(math.degrees(math.atan2(b, a)))
        self._tilt = angle if 1 < angle % 90 < 89 else 0
        self._transposed = not self._tilt and abs(b) > abs(a)
        self._mirror_x, self._mirror_y = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)

        size = np.array([first.height, first.width])
        order = slice(None, None, -1 if self._transposed else 1)
        goal = np.array(needed(*size[order].tolist()))[order] if needed else size
        while first.format.name in _PLANAR_8_BIT and (size >= 2 * goal).all() and not (size % 4).any():
            size //= 2
        self._height, self._width = size.tolist()

    def __call__(self, frame: av.VideoFrame) -> Frame:
        """Return height x width x RGB."""
        while frame.width >= 2 * self._width and frame.height >= 2 * self._height and _can_halve(frame):
            frame = _halved(frame)
        rgb = self._converter.reformat(
            frame, self._width, self._height, "rgb24", interpolation="BICUBIC", threads=1
        )
        return np.ascontiguousarray(self._oriented(np.asarray(rgb.to_ndarray(), np.uint8)))

    def _oriented(self, pixels: Frame) -> Frame:
        if self._tilt:
            turn = cv2.getRotationMatrix2D(((self._width - 1) / 2, (self._height - 1) / 2), -self._tilt, 1)
            return np.asarray(cv2.warpAffine(pixels, turn, (self._width, self._height)))
        if self._transposed:
            pixels = np.asarray(cv2.transpose(pixels))
        for axis, mirrored in enumerate([self._mirror_y, self._mirror_x]):
            pixels = np.asarray(cv2.flip(pixels, axis)) if mirrored else pixels
        return pixels


def _can_halve(frame: av.VideoFrame) -> bool:
    upright = frame.planes[0].line_size > 0
    return frame.format.name in _PLANAR_8_BIT and frame.width % 4 == frame.height % 4 == 0 and upright


def _halved(frame: av.VideoFrame) -> av.VideoFrame:
    """Average squares of 2 x 2 in each plane, which OpenCV does several times as fast as FFmpeg scales."""
    half = av.VideoFrame(frame.width // 2, frame.height // 2, frame.format.name)
    half.colorspace, half.color_range = frame.colorspace, frame.color_range
    for source, target in zip(frame.planes, half.planes, strict=True):
        cv2.resize(
            _array(source), (target.width, target.height), _array(target), interpolation=cv2.INTER_AREA
        )
    return half


def _array(plane: VideoPlane) -> Frame:
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[:, : plane.width]
