"""Frames from a camera or a network stream, as they happen."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import Self

import numpy as np

from actiontk.console import logger
from actiontk.data.opencv import cv2
from actiontk.data.video.frames import TIME_ROUNDING, Frame
from actiontk.errors import DataError
from actiontk.inference.live_address import check_address, public_name
from actiontk.inference.live_connection import Received, receive

_MAX_BUFFERED_FRAMES = 64
_RETRY_SECONDS = 0.5
_LONGEST_STEP = 10.0  # Seconds. A longer step between two timestamps is a jump of the source's clock.
_LONGEST_DELAY = 5.0  # Seconds. A stream that is further behind is joined again, to skip its backlog.


class LiveSource:
    """An iterator of (seconds since the first frame, RGB frame). Use it in a ``with`` block.

    A thread receives the frames. If the consumer is slow, the oldest are dropped. A recording with an end,
    such as a file on a web server, is read whole instead. All frames have the size of the first.

    Args:
        address: ``camera:N``, or an ``rtsp(s)://`` or ``http(s)://`` address, with any password in it.
        timeout: The seconds to wait for a connection, or for the next frame.
        reconnect_seconds: After a break, try again for so long before raising ``DataError``.
        buffer_seconds: A frame is dropped when it is so much older than the newest.
        as_stored: Leave the pixels uncorrected, like ``Video.as_stored``.

    Attributes:
        name: The address without its password, for messages.
        dropped: The number of frames dropped so far.
    """

    def __init__(
        self,
        address: str,
        *,
        timeout: float = 10.0,
        reconnect_seconds: float = 60.0,
        buffer_seconds: float = 1.0,
        as_stored: bool = False,
    ) -> None:
        check_address(address)
        self.name = public_name(address)
        self.dropped = 0
        self._connect = lambda: receive(address, timeout, as_stored)  # No attribute shows the address.
        self._reconnect_seconds, self._buffer_seconds = reconnect_seconds, buffer_seconds
        self._buffer: deque[tuple[float, Received]] = deque()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._finished = False
        self._error: Exception | None = None
        self._clock = _Clock()
        self._size: tuple[int, int] | None = None
        self._thread = threading.Thread(target=self._run, name="actiontk-live", daemon=True)

    def __repr__(self) -> str:
        return f"LiveSource({self.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[tuple[float, Frame]]:
        return self

    def __next__(self) -> tuple[float, Frame]:
        with self._changed:
            if self._thread.ident is None and not self._closed.is_set():
                self._thread.start()
            while not (self._buffer or self._finished or self._closed.is_set()):
                self._changed.wait(0.2)  # On Windows, Ctrl-C cannot end a wait that has no limit.
            if self._closed.is_set() or not self._buffer:
                error, self._error = self._error, None
                raise StopIteration if error is None or self._closed.is_set() else error
            seconds, received = self._buffer.popleft()
            self._changed.notify_all()
        frame = received.convert()
        self._size = self._size or (frame.shape[1], frame.shape[0])
        if (frame.shape[1], frame.shape[0]) != self._size:
            frame = np.asarray(cv2.resize(frame, self._size, interpolation=cv2.INTER_AREA))
        return seconds, frame

    def close(self) -> None:
        """End the iteration, from any thread. A connection that is silent closes when its wait runs out."""
        self._closed.set()
        with self._changed:
            self._buffer.clear()
            self._changed.notify_all()
        if self._thread.is_alive():
            self._thread.join(_RETRY_SECONDS)

    def _run(self) -> None:
        try:
            self._follow()
        except Exception as error:
            self._error = error
        with self._changed:
            self._finished = True
            self._changed.notify_all()

    def _follow(self) -> None:
        """Connect again after each break. A source that never gave a frame is not tried twice."""
        give_up_at = -math.inf
        while True:
            before = self._clock.last
            cause = self._receive()
            if cause is None or self._closed.is_set():
                return
            if self._clock.last > before:
                logger.warning(f"{self.name} broke off: {cause}. Reconnecting.")
                give_up_at = time.monotonic() + self._reconnect_seconds
            if time.monotonic() >= give_up_at:
                raise DataError(f"{self.name} cannot be read: {cause}.")
            if self._closed.wait(_RETRY_SECONDS):
                return

    def _receive(self) -> str | None:
        """Buffer one connection's frames. Return why it broke, or None if there is no more to read."""
        is_recorded = False
        self._clock.reconnect()
        try:
            with closing(self._connect()) as frames:
                for received in frames:
                    is_recorded = received.is_recorded
                    seconds = self._clock.seconds(received.stamp, is_recorded)
                    self._add(seconds, received)
                    if self._closed.is_set():
                        return None
                    if not is_recorded and self._clock.now() - seconds > _LONGEST_DELAY:
                        return "its frames arrive, or are decoded, too slowly"
        except ConnectionError as error:
            if is_recorded:  # A new connection would start it again.
                raise DataError(f"{self.name} broke off: {error}.") from None
            return str(error)
        return None if is_recorded else "the stream has ended"

    def _add(self, seconds: float, received: Received) -> None:
        buffer = self._buffer
        with self._changed:
            while buffer and (
                len(buffer) >= _MAX_BUFFERED_FRAMES or seconds - buffer[0][0] > self._buffer_seconds
            ):
                if received.is_recorded:
                    self._changed.wait()
                else:
                    buffer.popleft()
                    self.dropped += 1
            buffer.append((seconds, received))
            self._changed.notify_all()


class _Clock:
    """Gives frames rising times: by the source's timestamps while these run on, and else by their arrival."""

    def __init__(self) -> None:
        self.last = -math.inf
        self._start: float | None = None
        self._last_stamp: float | None = None

    def now(self) -> float:
        """Return the seconds since the first frame."""
        if self._start is None:
            self._start = time.monotonic()
            return 0.0
        return time.monotonic() - self._start

    def reconnect(self) -> None:
        """Forget the source's clock, which may start anywhere on a new connection."""
        self._last_stamp = None

    def seconds(self, stamp: float | None, is_recorded: bool) -> float:
        """Return the time of the next frame."""
        step = -1.0 if stamp is None or self._last_stamp is None else stamp - self._last_stamp
        if step > 0 and (step < _LONGEST_STEP or is_recorded):
            self.last += step
        else:
            self.last = max(self.now(), self.last + TIME_ROUNDING)
        self._last_stamp = stamp
        return self.last
