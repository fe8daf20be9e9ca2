"""A timeline from a model of clips: classify overlapping windows, and join their answers."""

import math

from actiontk.data.segment import Segment
from actiontk.inference.frame_buffer import FrameBuffer
from actiontk.inference.prediction import Prediction
from actiontk.inference.predictor import Predictor
from actiontk.inference.segments import TOLERANCE, Segmenter


class WindowLabeller:
    """Classifies the last ``window`` seconds, every ``stride`` seconds.

    Attributes:
        latest: The last window's prediction; None before the first, and while nobody is seen.
    """

    def __init__(
        self, predictor: Predictor, buffer: FrameBuffer, window: float, stride: float, threshold: float
    ) -> None:
        self._predictor, self._buffer = predictor, buffer
        self._window, self._stride = window, stride
        self._segmenter = Segmenter(predictor.classes, threshold, window / 3)
        self._due = math.inf  # When the next window ends.
        self._end = 0.0  # Of the last frame that was taken into account.
        self._has_unseen = False  # Some frames are in no window yet.
        self.latest: Prediction | None = None

    def advance(self, start: float, end: float) -> list[Segment]:
        """Take note of the buffer's newest frame, which lasts from ``start`` to ``end``."""
        finished = []
        if self._due == math.inf:
            self._due = start + self._window
        elif self._has_unseen and end > self._due + self._stride:
            finished = self._classify(before=start)  # After a gap, the earlier frames are about to go.
        self._end, self._has_unseen = end, True
        self._buffer.drop_before(end - self._window - (end - start) / 2)
        late = end + TOLERANCE - self._due
        if late >= 0:
            self._due += self._stride * (late // self._stride + 1)
            finished += self._classify()
        return finished

    def finish(self) -> list[Segment]:
        """Return the remaining segments, after the last frame."""
        finished = self._classify() if self._has_unseen else []
        return finished + self._segmenter.finish()

    def _classify(self, before: float = math.inf) -> list[Segment]:
        prepared = self._buffer.prepared(end=before)
        self.latest = self._predictor.classify(prepared) if prepared else None
        self._has_unseen = False
        start = self._buffer.first_time
        if self.latest is None:
            return self._segmenter.add(start, self._end, None, known=False)
        return self._segmenter.add(start, self._end, self.latest.probabilities, self.latest.known)
