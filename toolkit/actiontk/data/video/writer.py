"""Writing video that browsers play: H.264 in MP4, with the index first."""

import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from actiontk.data.video.frames import Frame
from actiontk.errors import RunError
from actiontk.files import atomic_write

_TICKS_PER_SECOND = 90_000
_DEFAULT_PERIOD = _TICKS_PER_SECOND // 25
_BT709 = 1  # As ITU-T H.273 numbers it.
_ENCODER_OPTIONS = {"preset": "veryfast", "crf": "20", "bf": "0"}  # Without B-frames, packets stay in order.


def write_video(path: Path, frames: Iterable[tuple[float, Frame]]) -> None:
    """Write RGB frames of one size at their times, in seconds. The file appears only when it is complete.

    Frames are not held in memory. Browsers need even sides, so an odd one repeats its last row or column.

    Raises:
        RunError: The file cannot be written.
        ValueError: There are no frames, or their sizes differ.
    """
    # FFmpeg gets the file's name, since it opens the file a second time to move the index to the front.
    with atomic_write(path) as file:
        try:
            name = str(Path(file.name).absolute())
            with av.open(name, "w", format="mp4", container_options={"movflags": "+faststart"}) as container:
                _encode(container, _pictures(frames))
        except av.FFmpegError as error:
            raise RunError(f"Cannot write {path}: {error.strerror}.") from error


def _encode(container: av.container.OutputContainer, pictures: Iterator[av.VideoFrame]) -> None:
    first = next(pictures, None)
    if first is None:
        raise ValueError("a video needs at least one frame")
    stream = container.add_stream("libx264", options=_ENCODER_OPTIONS)
    codec = stream.codec_context
    codec.width, codec.height, codec.pix_fmt = first.width, first.height, "yuv420p"
    stream.time_base = codec.time_base = Fraction(1, _TICKS_PER_SECOND)
    codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
    previous = None
    for picture in itertools.chain([first], pictures, [None]):  # None drains the encoder.
        for packet in stream.encode(picture):
            tick = packet.pts or 0
            # Only the last frame's duration counts. It lasts as long as the one before it.
            packet.duration = _DEFAULT_PERIOD if previous is None else tick - previous
            previous = tick
            container.mux(packet)


def _pictures(frames: Iterable[tuple[float, Frame]]) -> Iterator[av.VideoFrame]:
    shape, tick = None, -1
    for time, frame in frames:
        shape = shape or frame.shape
        if frame.shape != shape:
            raise ValueError(f"a frame of {frame.shape} follows frames of {shape}")
        height, width, _ = shape
        even = np.pad(frame, [(0, height % 2), (0, width % 2), (0, 0)], mode="edge")
        picture = av.VideoFrame.from_ndarray(even, "rgb24").reformat(
            format="yuv420p", dst_colorspace="ITU709"
        )
        tick = max(tick + 1, round(time * _TICKS_PER_SECOND))  # MP4 needs times that rise.
        picture.pts, picture.time_base = tick, Fraction(1, _TICKS_PER_SECOND)
        yield picture
