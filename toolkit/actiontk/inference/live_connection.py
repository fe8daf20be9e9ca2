"""One connection to a camera or a network stream."""

import errno
import functools
import ssl
import time
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import av
import av.logging
import numpy as np
from av.container import InputContainer

from actiontk.data.limits import MAX_PIXELS
from actiontk.data.opencv import cv2
from actiontk.data.video.frames import Frame
from actiontk.data.video.rgb_converter import RGBConverter
from actiontk.data.video.track import ANY_TAGS, best_stream
from actiontk.inference.live_address import public_name

# Without the file protocol, no playlist, redirect or session description can name a local file.
_RTSP_OPTIONS = {
    "protocol_whitelist": "rtsp,rtsps,rtp,udp,tcp,tls",
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
}
_HTTP_OPTIONS = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls,crypto",
    "format_whitelist": "mpjpeg,mjpeg,jpeg_pipe,hls,mpegts,aac,mov,matroska,flv,avi,asf,ogg,h264,hevc",
}
_COMMON_OPTIONS = {"analyzeduration": "500000", "max_pixels": str(MAX_PIXELS), "tls_verify": "1"}
_WITHOUT_TIMES = frozenset({"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"})  # FFmpeg assumes 25 fps.


class Received(NamedTuple):
    """A frame as it arrives.

    Attributes:
        stamp: Its time on the source's clock, in seconds, if the source has one.
        convert: Returns it as RGB. A frame that is dropped is never converted.
        is_recorded: It belongs to a recording with an end, such as a file on a web server.
    """

    stamp: float | None
    convert: Callable[[], Frame]
    is_recorded: bool = False


def receive(address: str, timeout: float, as_stored: bool) -> Generator[Received, None, None]:
    """Yield frames until the source ends. A fault raises ``ConnectionError``, with only its cause."""
    scheme, _, rest = address.partition(":")
    if scheme.lower() == "camera":
        yield from _from_camera(int(rest))
        return
    is_rtsp = scheme.lower().startswith("rtsp")
    options = _COMMON_OPTIONS | (_RTSP_OPTIONS if is_rtsp else _HTTP_OPTIONS)
    certificates = ssl.get_default_verify_paths().cafile
    if certificates:
        options["ca_file"] = certificates
    try:
        # FFmpeg's log quotes addresses and requests, so this thread's lines are captured and thrown away.
        with (
            av.logging.Capture() as log,
            av.open(f"{scheme.lower()}:{rest}", options=options, timeout=timeout, **ANY_TAGS) as container,
        ):
            for received in _from_stream(public_name(address), container, timeout, as_stored):
                log.clear()
                yield received
        return
    except av.ExitError:
        cause = f"nothing arrived for {timeout:g} s"
    except av.FFmpegError as error:
        cause = str(error.strerror)
        if error.errno == errno.EIO and scheme.lower() in ("https", "rtsps"):
            cause += ". If its certificate is self-signed, set SSL_CERT_FILE to a copy of that certificate"
    raise ConnectionError(cause)  # Outside the handler, since FFmpeg's error holds the address.


def _from_stream(name: str, container: InputContainer, timeout: float, as_stored: bool) -> Iterator[Received]:
    stream = best_stream(name, container)
    has_times = container.format.name not in _WITHOUT_TIMES
    # A live MP4 stream states the duration of its first fragment, but has no size.
    has_end = container.format.name == "rtsp" or (container.size or 0) > 0
    is_recorded = has_times and has_end and (container.duration or 0) > 0
    converter = None
    deadline = time.monotonic() + timeout
    for packet in container.demux():
        try:
            frames = stream.decode(packet) if packet.stream is stream else []
        except av.FFmpegError:  # Packets get lost, and a stream is joined between key frames.
            frames = []
        for frame in frames:
            converter = converter or RGBConverter(name, stream, frame, corrected=not as_stored)
            yield Received(
                frame.time if has_times else None, functools.partial(converter, frame), is_recorded
            )
            deadline = time.monotonic() + timeout
        if time.monotonic() > deadline:
            raise ConnectionError(f"no picture arrived for {timeout:g} s")


def _from_camera(number: int) -> Iterator[Received]:
    camera = cv2.VideoCapture(number)
    try:
        if not camera.isOpened():
            raise ConnectionError("there is no such camera, or it is in use, or access to it is denied")
        while True:
            succeeded, frame = camera.read()
            if not succeeded:
                raise ConnectionError("the camera gives no picture")
            yield Received(None, functools.partial(_to_rgb, np.asarray(frame)))
    finally:
        camera.release()


def _to_rgb(frame: Frame) -> Frame:
    return np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
