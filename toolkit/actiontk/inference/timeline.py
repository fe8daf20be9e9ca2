"""A timeline, over live frames or over a long recording."""

import math
import statistics
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import ArrayLike

from actiontk.data.clip_info import DEFAULT_FPS, Timing
from actiontk.data.clips import Skeleton, Video
from actiontk.data.segment import Segment
from actiontk.errors import ConfigError, DataError, IncompatibleError
from actiontk.inference.frame_buffer import FrameBuffer, Instant
from actiontk.inference.moment_labeller import MomentLabeller, streams_in_use, timeline_streams
from actiontk.inference.prediction import Prediction
from actiontk.inference.predictor import Input, Predictor, name_of, naming
from actiontk.inference.recording import instants, read_recording
from actiontk.inference.stream import Stream
from actiontk.inference.window_labeller import WindowLabeller
from actiontk.loading.follower import Results


class SlidingWindow:
    """Turns frames into timed segments, in constant memory.

    A model that was trained on recordings labels each moment. Any other classifies one window after another,
    and so does every model that is given a ``window`` or a ``stride``.

    Args:
        predictor: What ``actiontk.load`` returns.
        window: The seconds that the model sees at once; by default those of a typical training clip.
        stride: The seconds between windows; by default an eighth of the window.
        threshold: Where the model is less sure than this, there is no action.
        fps: The rate of frames that come without times; by default the training clips', or else 30.

    Attributes:
        time: Where the last frame ends, in seconds.
    """

    def __init__(
        self,
        predictor: Predictor,
        *,
        window: float | None = None,
        stride: float | None = None,
        threshold: float = 0.5,
        fps: float | None = None,
    ) -> None:
        streams = predictor.streams.values()
        if other := {stream.kind for stream in streams} - {Video.kind, Skeleton.kind}:
            raise IncompatibleError(
                f"A timeline needs video or skeletons, and this model reads {other.pop()}."
            )
        self._by_moment = bool(timeline_streams(predictor)) and window is None and stride is None
        if fps is None:
            fps = _training_fps(streams)
        if window is None:
            window = max(_training_seconds(streams, fps or DEFAULT_FPS), stride or 0)
        if stride is None:
            stride = window / 8
        if not (0 < stride <= window < math.inf and 0 < fps < math.inf and 0 <= threshold <= 1):
            raise ConfigError(
                "A timeline needs 0 < stride <= window, fps above 0 and a threshold from 0 to 1,"
                f" not {stride=:g}, {window=:g}, {fps=:g} and {threshold=:g}."
            )
        self.predictor = predictor
        self.window, self.stride, self.threshold, self.fps = window, stride, threshold, fps
        self.restart()

    @property
    def latest(self) -> Prediction | None:
        """The present guess; None before the first window, and while nobody is seen."""
        return self._labeller.latest

    def push(self, *frames: ArrayLike, time: float | None = None) -> list[Segment]:
        """Add the next frame, for each kind that the model reads. Return the segments that are now complete.

        A video's frame is uint8 height x width x 3 (RGB). A skeleton's is joints x coordinates or bodies x
        joints x coordinates, with zeros or an empty array for nobody. ``time`` is in seconds.
        """
        with naming("The frame"):
            copies = [np.array(frame)[None] for frame in frames]  # A camera may reuse its array.
            return self.add(self.predictor.by_kind(copies), time)

    def flush(self) -> list[Segment]:
        """End the recording, and return its remaining segments. The next frame starts a new one."""
        try:
            with naming("The last window"):
                return self._labeller.finish()
        finally:
            self.restart()

    def scan(self, *inputs: Input) -> list[Segment]:
        """Return the segments of a whole recording, given as for ``Predictor.predict``."""
        return self.scan_timed(*inputs)[0]

    def scan_timed(self, *inputs: Input) -> tuple[list[Segment], float]:
        """Return the segments of a whole recording, and the time at which it ends."""
        parts = self.predictor.by_kind(inputs)
        self.restart()
        try:
            with naming(name_of(parts)):
                segments = []
                for time, frames in instants(read_recording(self.predictor, parts)):
                    segments += self.add(frames, time)
                end = self.time
                return segments + self._labeller.finish(), end
        finally:
            self.restart()

    def restart(self, given: Iterable[str] = ()) -> None:
        """Forget the frames so far. ``given`` has the settings of extractions whose results ``add`` gets."""
        self.time = 0.0
        self._labeller: MomentLabeller | WindowLabeller
        if self._by_moment:
            self._buffer = FrameBuffer(streams_in_use(self.predictor), given)
            self._labeller = MomentLabeller(self.predictor, self._buffer, self.threshold)
        else:
            self._buffer = FrameBuffer(self.predictor.streams, given)
            self._labeller = WindowLabeller(
                self.predictor, self._buffer, self.window, self.stride, self.threshold
            )

    def add(self, frames: Instant, time: float | None, given: Results | None = None) -> list[Segment]:
        """Do what ``push`` does, for frames that are clips already."""
        previous = self._buffer.last_time if self._buffer else None
        period = 1 / self.fps
        if time is None:
            time = self.time
        elif not math.isfinite(time) or (previous is not None and time < previous):
            raise DataError(f"Frames must come in order of time, but {time} follows {previous}.")
        elif previous is not None:
            period = min(time - previous, self.stride)  # A frame is taken to last as long as the one before.
        self.time = time + period if previous is None else max(self.time, time + period)
        self._buffer.add(time, frames, given)
        return self._labeller.advance(time, self.time)


def _training_fps(streams: Collection[Stream]) -> float:
    """Return the rate of the training clips' frames. An extractor's results have a rate of their own."""
    rates = [own.read_options.fps or (None if own.extraction else own.meta.timing.fps) for own in streams]
    return next(filter(None, rates), DEFAULT_FPS)


def _training_seconds(streams: Collection[Stream], fps: float) -> float:
    """Return a typical training clip's length. A count of extracted frames does not tell it."""
    timings = [own.meta.timing for own in streams if own.meta.timing.seconds or not own.extraction]
    return statistics.median(timing.clip_seconds(fps) for timing in timings or [Timing()])
