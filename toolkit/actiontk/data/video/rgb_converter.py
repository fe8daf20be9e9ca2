"""From a decoder's frame to the RGB picture that a player shows."""

import math
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.filter import Graph
from av.video.plane import VideoPlane
from numpy.typing import NDArray

from actiontk.data.opencv import cv2
from actiontk.data.video.depth import depth_to_rgb, is_depth
from actiontk.data.video.frames import Frame, Sizing, check_frame_size
from actiontk.data.video.tone_map import HDR_TRANSFERS, tone_map

_PLANAR_8_BIT = frozenset({"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"})
_KNOWN_MATRICES, _UNSPECIFIED = frozenset({1, 4, 5, 6, 7, 9}), 2  # From YUV to RGB, as H.273 numbers them.


class RGBConverter:
    """Converts a stream's frames with the filters that ffmpeg uses. All get the first one's size and turn.

    Args:
        name: The file or address, for errors.
        stream: The stream, whose tags say how to show it.
        first: Its first frame.
        needed: Frames are halved before they become RGB, for as long as they stay this large.
        corrected: Make pixels square, tone-map high dynamic range, and scale depth to grey.
    """

    def __init__(
        self,
        name: Path | str,
        stream: av.VideoStream,
        first: av.VideoFrame,
        needed: Sizing | None = None,
        corrected: bool = True,
    ) -> None:
        self._name = name
        self._transfer, self._primaries = stream.codec_context.color_trc, stream.codec_context.color_primaries
        self._is_hdr = corrected and self._transfer in HDR_TRANSFERS
        is_16_bit_grey = first.format.name in ("gray16le", "gray16be") and not self._is_hdr
        self.is_depth = corrected and is_16_bit_grey and is_depth(name, _grey_values(first))
        self._turns = _turns(first)
        self._graph, self._graph_input = Graph(), ""

        self._pixel_aspect = _pixel_aspect(stream) if corrected else 1.0
        height, width = first.height, first.width
        check_frame_size(name, round(width * self._pixel_aspect), height)
        self._halvings = 0
        if needed and (_is_planar(first) or self._is_hdr):
            goal = np.array(needed(*self._shown_size(height, width)))
            while height % 4 == width % 4 == 0 and (self._shown_size(height // 2, width // 2) >= goal).all():
                height, width = height // 2, width // 2
                self._halvings += 1
        self._height, self._width = self._shown_size(height, width)

    def __call__(self, frame: av.VideoFrame) -> Frame:
        """Return height x width x RGB."""
        if self.is_depth:
            return depth_to_rgb(self._name, self._filtered(frame, "gray16le"))
        if self._is_hdr:
            return tone_map(self._filtered(frame, "rgb48le"), self._transfer, self._primaries)
        return self._filtered(frame, "rgb24")

    def _shown_size(self, height: int, width: int) -> tuple[int, int]:
        width = max(1, round(width * self._pixel_aspect))
        return (width, height) if ("transpose", "") in self._turns else (height, width)

    def _filtered(self, frame: av.VideoFrame, pixel_format: str) -> NDArray[Any]:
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
            self._graph, self._graph_input = self._filters(form, pixel_format), form
        self._graph.vpush(frame)
        # A copy, since the graph keeps every buffer that it ever needed at once.
        return np.array(self._graph.vpull().to_ndarray(), order="C")

    def _filters(self, form: str, pixel_format: str) -> Graph:
        graph = Graph()
        graph.threads = 1
        steps = [
            ("buffer", form),
            ("setparams", "color_primaries=unknown:color_trc=unknown"),  # The scaler refuses some tags.
            *self._turns,
            ("scale", f"{self._width}:{self._height}:flags=bicubic"),
            ("format", pixel_format),
            ("buffersink", ""),
        ]
        graph.link_nodes(*(graph.add(name, options or None) for name, options in steps)).configure()
        return graph


def _grey_values(frame: av.VideoFrame) -> NDArray[np.uint16]:
    return np.asarray(frame.to_ndarray(), np.uint16)


def _pixel_aspect(stream: av.VideoStream) -> float:
    """Return a pixel's width over its height. Within 5% it is a resizing tool's rounding, and is ignored."""
    aspect = float(stream.sample_aspect_ratio or 1)
    return aspect if abs(aspect - 1) > 0.05 and 0.1 < aspect < 10 else 1.0


def _turns(frame: av.VideoFrame) -> list[tuple[str, str]]:
    """Return filters for the frame's display matrix, by which a pixel at x, y goes to ax + cy, bx + dy."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    degrees = round(math.degrees(math.atan2(b, a)))
    if 1 < degrees % 90 < 89:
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
    rows: Frame = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
    return rows[:, : plane.width]
