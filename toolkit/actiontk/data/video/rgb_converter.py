"""From a decoder's frame to the RGB picture that a player shows."""

import math
from collections.abc import Callable

import av
import numpy as np
from av.filter import Graph
from av.video.plane import VideoPlane

from actiontk.data.opencv import cv2
from actiontk.data.video.frames import Frame

Sizing = Callable[[int, int], tuple[int, int]]  # From a frame's height and width to those that are needed.

_PLANAR_8_BIT = frozenset({"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"})
_KNOWN_MATRICES, _UNSPECIFIED = frozenset({1, 4, 5, 6, 7, 9}), 2  # From YUV to RGB, as H.273 numbers them.


class RGBConverter:
    """Converts a stream's frames with the filters that ffmpeg uses. All get the first one's size and turn.

    With ``needed``, frames are halved before they become RGB, for as long as they stay that large.
    """

    def __init__(self, first: av.VideoFrame, needed: Sizing | None = None) -> None:
        self._turns = _turns(first)
        self._graph, self._graph_input = Graph(), ""
        size = np.array([first.height, first.width])
        transposed = ("transpose", "") in self._turns
        self._halvings = 0
        if needed:
            goal = np.array(needed(*size[::-1].tolist())[::-1] if transposed else needed(*size.tolist()))
            while _is_planar(first) and (size >= 2 * goal).all() and not (size % 4).any():
                size, self._halvings = size // 2, self._halvings + 1
        self._height, self._width = size[::-1] if transposed else size

    def __call__(self, frame: av.VideoFrame) -> Frame:
        """Return height x width x RGB."""
        for _ in range(self._halvings):
            if _is_planar(frame) and frame.width % 4 == frame.height % 4 == 0:
                frame = _halved(frame)
        if frame.colorspace not in _KNOWN_MATRICES and not frame.format.is_rgb:
            frame.colorspace = _UNSPECIFIED  # FFmpeg used to do the same, and now refuses the others.
        form = (
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
            f":colorspace={frame.colorspace}:range={frame.color_range}"
        )
        if form != self._graph_input:  # Setting filters up costs as much as using them.
            self._graph, self._graph_input = self._filters(form), form
        self._graph.vpush(frame)
        # A copy, since the graph keeps every buffer that it ever needed at once.
        return np.array(self._graph.vpull().to_ndarray(), np.uint8, order="C")

    def _filters(self, form: str) -> Graph:
        graph = Graph()
        graph.threads = 1
        steps = [
            ("buffer", form),
            ("setparams", "color_primaries=unknown:color_trc=unknown"),  # The scaler refuses some tags.
            *self._turns,
            ("scale", f"{self._width}:{self._height}:flags=bicubic"),
            ("format", "rgb24"),
            ("buffersink", ""),
        ]
        graph.link_nodes(*(graph.add(name, options or None) for name, options in steps)).configure()
        return graph


def _turns(frame: av.VideoFrame) -> list[tuple[str, str]]:
    """Return filters for the frame's display matrix, by which a pixel at x, y goes to ax + cy, bx + dy."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if 1 < (degrees := round(math.degrees(math.atan2(b, a)))) % 90 < 89:
        return [("rotate", str(math.radians(degrees)))]
    swapped = abs(b) > abs(a)
    used = {"transpose": swapped, "hflip": (c if swapped else a) < 0, "vflip": (b if swapped else d) < 0}
    return [(name, "") for name in used if used[name]]


def _is_planar(frame: av.VideoFrame) -> bool:
    return frame.format.name in _PLANAR_8_BIT and frame.planes[0].line_size > 0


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
    rows: Frame = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
    return rows[:, : plane.width]
