"""Live sources, against servers that these tests run on the loopback interface."""

import _thread
import base64
import itertools
import logging
import struct
import threading
import traceback
from pathlib import Path

import av
import av.logging
import cv2
import numpy as np
import pytest

from actiontk import DataError
from actiontk.data.video.writer import write_video
from actiontk.inference.live import LiveSource
from actiontk.inference.live_address import is_live, public_name
from tests.support.server import MJPEG, SECRET, send_file, serve_fixture  # noqa: F401


def red(level, side=32):
    return np.full((side, side, 3), (level, 0, 0), np.uint8)


def level(frame):
    return round(frame[..., 0].mean() / 10) * 10


def send_jpegs(connection, levels, side=32, pause=0.005):
    for each in levels:
        image = cv2.imencode(".jpg", red(each, side)[..., ::-1])[1].tobytes()
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(image)}\r\n\r\n"
        connection.wfile.write(head.encode() + image + b"\r\n")
        if connection.stopped.wait(pause):
            return


def test_a_stream_is_followed_through_a_break_with_its_password(serve, capsys):
    login = "Authorization: Basic " + base64.b64encode(f"admin:{SECRET}".encode()).decode()
    sessions = iter([([100] * 30, 32), (itertools.repeat(200), 64)])

    def respond(connection, _):
        if login not in connection.lines:
            connection.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="x"\r\n\r\n')
        else:
            connection.wfile.write(MJPEG)
            send_jpegs(connection, *next(sessions))

    with LiveSource(serve(respond), buffer_seconds=60) as source:
        frames = [next(source)]
        while level(frames[-1][1]) != 200:
            frames.append(next(source))
    assert level(frames[0][1]) == 100 and {frame.shape for _, frame in frames} == {(32, 32, 3)}
    gaps = np.diff([seconds for seconds, _ in frames])
    assert (gaps > 0).all() and gaps[-1] > 0.3  # The break is on the clock.
    assert capsys.readouterr().err.count(f"{source.name} broke off") == 1
    assert list(source) == []


def test_a_slow_consumer_gets_recent_frames(serve):
    def respond(connection, _):
        connection.wfile.write(MJPEG)
        send_jpegs(connection, [0] * 100, pause=0.001)
        send_jpegs(connection, itertools.repeat(200), pause=0.001)

    with LiveSource(serve(respond)) as source:
        next(source)
        while source.dropped < 100:
            source._thread.join(0.01)
            assert source._thread.is_alive()
        assert level(next(source)[1]) == 200


def test_a_file_on_a_server_is_read_whole_and_ends(serve):
    write_video(Path("clip.mp4"), [(number / 10, red(2 * number)) for number in range(100)])
    data = Path("clip.mp4").read_bytes()
    with LiveSource(serve(lambda connection, _: send_file(connection, data))) as source:
        assert [seconds for seconds, _ in source] == pytest.approx(np.arange(100) / 10)


def test_an_rtsp_camera_gives_its_own_times(serve):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 32, 32, "yuv420p"
    encoder.options = {"tune": "zerolatency", "x264-params": "keyint=1:threads=1"}
    (packet,) = encoder.encode(av.VideoFrame.from_ndarray(red(100), "rgb24"))
    units = [unit.rstrip(b"\0") for unit in bytes(packet).split(b"\0\0\1")[1:]]
    description = "v=0\r\ns=x\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:0\r\n"

    def respond(connection, _):
        lines = connection.lines
        while lines:
            method = lines[0].split()[0]
            body = description * (method == "DESCRIBE")
            head = ["RTSP/1.0 200 OK", *(line for line in lines if line.startswith("CSeq")), "Session: 1"]
            head += ["Transport: RTP/AVP/TCP;unicast;interleaved=0-1", f"Content-Length: {len(body)}"]
            connection.wfile.write("\r\n".join([*head, "", body]).encode())
            lines = [] if method == "PLAY" else connection.request_lines()
        for number in itertools.count():
            for part, unit in enumerate(units):
                kind = 96 | 128 * (part == len(units) - 1)
                rtp = struct.pack(">BBHII", 128, kind, number * len(units) + part, number * 9000, 1) + unit
                connection.wfile.write(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)
            if connection.stopped.wait(0.02):
                return

    with LiveSource(serve(respond, "rtsp"), buffer_seconds=60) as source:
        times, frames = zip(*itertools.islice(source, 10), strict=True)
    assert np.diff(times[2:]) == pytest.approx(0.1) and {level(frame) for frame in frames} == {100}


def test_a_camera_gives_rgb_and_is_released(monkeypatch):
    released = threading.Event()

    class Camera:
        def __init__(self, number):
            self.isOpened = lambda: number == 1
            self.release = released.set

        def read(self):
            return not released.wait(0.001), red(100)[..., ::-1].copy()

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    with LiveSource("camera:1") as source:
        assert np.array_equal(next(source)[1], red(100))
    assert released.wait(10)
    with pytest.raises(DataError, match="camera:0 cannot be read: there is no such camera"):
        next(LiveSource("camera:0"))


def test_a_source_that_stays_away_is_given_up(serve):
    def respond(connection, number):
        if number == 0:
            connection.wfile.write(MJPEG)
            send_jpegs(connection, [100] * 20)

    with LiveSource(serve(respond), reconnect_seconds=0.2) as source:
        next(source)
        with pytest.raises(DataError, match="cannot be read"):
            list(source)


@pytest.mark.parametrize("stop", ["close", "interrupt"])
def test_a_wait_for_a_silent_server_can_be_stopped(serve, stop):
    def respond(connection, _):
        (source.close if stop == "close" else _thread.interrupt_main)()
        connection.stopped.wait()

    source = LiveSource(serve(respond), timeout=600)
    with pytest.raises(StopIteration if stop == "close" else KeyboardInterrupt), source:
        next(source)


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
@pytest.mark.parametrize("answer", [b"HTTP/1.0 404 No\r\n\r\n", b"HTTP/1.0 200 OK\r\n\r\nHello", None])
def test_no_failure_shows_the_password(serve, capfd, scheme, answer):
    def respond(connection, _):
        connection.wfile.write(answer) if answer else connection.stopped.wait()

    source = LiveSource(serve(respond, scheme, f"live?password={SECRET}"), timeout=0.3)
    logged, handler = [], logging.Handler()
    handler.emit = lambda record: logged.append(record.getMessage())
    logging.getLogger("libav").addHandler(handler)
    logging.getLogger("libav").setLevel(logging.DEBUG)
    av.logging.set_level(av.logging.DEBUG)
    try:
        with pytest.raises(DataError, match=r"127\.0\.0\.1:\d+/live cannot be read") as raised:
            next(source)
    finally:
        av.logging.set_level(None)
        logging.getLogger("libav").removeHandler(handler)
        logging.getLogger("libav").setLevel(logging.NOTSET)
    assert raised.value.__context__ is None
    shown = [*traceback.format_exception(raised.value), source, vars(source), logged, capfd.readouterr()]
    assert SECRET not in repr(shown)


@pytest.mark.parametrize(
    "address",
    [
        f"rtsp://admin:{SECRET}@camera.invalid/1",
        f"rtsp://admin:a@{SECRET}@camera.invalid",
        f"rtsp://admin:{SECRET}/#?@camera.invalid",
        f"rtsp://camera.invalid/user=admin_password={SECRET}_channel=1",
        f"http://camera.invalid/video?pwd=a@{SECRET}",
        f"admin:{SECRET}@camera.invalid",
    ],
)
def test_a_name_has_no_password(address):
    assert SECRET not in public_name(address)


@pytest.mark.parametrize("address", ["file:///clip.mp4", "clip.mp4", f"rtsp://a:{SECRET}/@camera.invalid"])
def test_other_addresses_are_refused_without_a_connection(address):
    with pytest.raises(DataError, match=r"is not camera:N|write / as %2F") as raised:
        LiveSource(address)
    assert SECRET not in "".join(traceback.format_exception(raised.value))
    assert is_live("RTSP://camera.invalid") and not is_live(Path("camera:0"))


@pytest.mark.parametrize("trick", ["redirect", "playlist", "concat"])
def test_a_server_cannot_name_a_local_file(serve, trick):
    local = Path("private.mp4").absolute()
    write_video(local, [(number / 10, red(100)) for number in range(5)])
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:{local}\n#EXT-X-ENDLIST\n"
    answers = {
        "redirect": f"HTTP/1.0 302 Found\r\nLocation: file:{local}\r\n\r\n",
        "playlist": f"HTTP/1.0 200 OK\r\n\r\n{playlist}",
        "concat": f"HTTP/1.0 200 OK\r\n\r\nffconcat version 1.0\nfile 'file:{local}'\n",
    }
    address = serve(lambda connection, _: connection.wfile.write(answers[trick].encode()), path="live.m3u8")
    with pytest.raises(DataError, match="cannot be read"):
        next(LiveSource(address))
