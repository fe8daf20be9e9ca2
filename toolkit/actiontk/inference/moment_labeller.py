"""A timeline from streams that were trained on recordings, and give each moment a label."""

from dataclasses import replace

import numpy as np

from actiontk.data.clips import Times
from actiontk.data.moments import WINDOW_MOMENTS, moment_seconds, nearest_frames, times_of
from actiontk.data.segment import Segment
from actiontk.evaluation.fusion import Probabilities
from actiontk.inference.frame_buffer import FrameBuffer
from actiontk.inference.moment_decoder import MomentDecoder
from actiontk.inference.prediction import Prediction
from actiontk.inference.predictor import Predictor
from actiontk.inference.stream import Stream

_HOP = WINDOW_MOMENTS // 4  # The moments that each window labels.
_BEFORE = WINDOW_MOMENTS // 2  # The moments of a window before those. The rest come after them.
_HELD_WINDOWS = 2  # A segment is looked at again when it is complete, a window later.


def timeline_streams(predictor: Predictor) -> dict[str, Stream]:
    """Return the streams that give each moment a label."""
    return {name: stream for name, stream in predictor.streams.items() if stream.task.labels_moments}


def streams_in_use(predictor: Predictor) -> dict[str, Stream]:
    """Return the timeline streams, and the clip streams that need no further extractor."""
    origins = {stream.origin for stream in timeline_streams(predictor).values()}
    return {name: stream for name, stream in predictor.streams.items() if stream.origin in origins}


class MomentLabeller:
    """Runs the timeline streams on overlapping windows, and decodes the moments in the middle of each.

    Attributes:
        latest: The prediction for the last moment, were it an action; None while nobody is seen.
    """

    def __init__(self, predictor: Predictor, buffer: FrameBuffer, threshold: float) -> None:
        self._predictor, self._buffer, self._threshold = predictor, buffer, threshold
        self._streams = timeline_streams(predictor)
        self._step = float(np.median([moment_seconds(own.meta.timing) for own in self._streams.values()]))
        self._decoder = MomentDecoder(predictor.classes, threshold)
        self._next: float | None = None  # When the first moment without a label begins.
        self._end = 0.0  # Of the last frame.
        self.latest: Prediction | None = None

    def advance(self, start: float, end: float) -> list[Segment]:
        """Take note of the buffer's newest frame, which lasts from ``start`` to ``end``."""
        finished = []
        if self._next is not None and start - self._end > WINDOW_MOMENTS * self._step:
            finished = self.finish()  # Nothing is known about so long a gap.
            self._decoder.restart()
            self._buffer.drop_before(start)
            self._next = None
        if self._next is None:
            self._next = start
        self._end = end
        while self._next + (WINDOW_MOMENTS - _BEFORE) * self._step <= end:
            finished += self._label_hop()
        return finished

    def finish(self) -> list[Segment]:
        """Return the remaining segments, after the last frame."""
        finished = []
        while self._next is not None and self._next < self._end:
            finished += self._label_hop()
        return finished + self._reviewed(self._decoder.finish())

    def _label_hop(self) -> list[Segment]:
        assert self._next is not None
        starts = self._next + (np.arange(WINDOW_MOMENTS) - _BEFORE) * self._step
        finished = []
        rows = self._probabilities(starts + self._step / 2)
        for start, row in zip(starts[_BEFORE:].tolist(), rows, strict=False):
            if start < self._end:
                finished += self._decoder.add(start, min(start + self._step, self._end), row)
        finished = self._reviewed(finished)
        self._next += _HOP * self._step
        self._buffer.drop_before(self._next - _HELD_WINDOWS * WINDOW_MOMENTS * self._step)
        return finished

    def _probabilities(self, times: Times) -> list[Probabilities]:
        """Return a row for each moment of the hop, with "no action" last."""
        by_origin = {}
        for name, recording in self._buffer.recordings(self._streams).items():
            stream = self._streams[name]
            window = recording.take(nearest_frames(times_of(recording), times))
            if not window.take(np.arange(_BEFORE, _BEFORE + _HOP)).is_empty:
                by_origin[stream.origin] = stream.moment_probabilities(window)[_BEFORE : _BEFORE + _HOP]
        if not by_origin:
            self.latest = None
            return [np.eye(len(self._predictor.classes) + 1)[-1]] * _HOP
        return [
            self._fused({origin: rows[moment] for origin, rows in by_origin.items()})
            for moment in range(_HOP)
        ]

    def _fused(self, by_origin: dict[str, Probabilities]) -> Probabilities:
        """Fuse one moment. A timeline stream also answers for the clip streams that read the same input."""
        rows = {}
        for name, stream in self._predictor.streams.items():
            if stream.origin in by_origin:
                actions = by_origin[stream.origin][:-1] + 1e-12
                rows[name] = actions / actions.sum()
        self.latest = self._predictor.fuse(rows)
        idle = np.mean([row[-1] for row in by_origin.values()])
        return np.append((1 - idle) * self.latest.probabilities, idle)

    def _reviewed(self, segments: list[Segment]) -> list[Segment]:
        return [reviewed for reviewed in map(self._review, segments) if reviewed]

    def _review(self, segment: Segment) -> Segment | None:
        """Look at a finished segment as a cut clip, which tells its class better than its moments do.

        It is dropped if it is further from the training clips than any of those is from the others.
        """
        predictor = self._predictor
        prepared = self._buffer.prepared(segment.start, segment.end)
        prepared = {name: clip for name, clip in prepared.items() if len(clip) > 1}
        if not prepared or segment.start < self._buffer.first_time:  # A long one is no longer held whole.
            return segment
        if predictor.known_clips and predictor.known_clips.novelty(prepared, None).is_extreme:
            return None
        rows = {name: predictor.streams[name].probabilities(clip) for name, clip in prepared.items()}
        prediction = predictor.fuse(rows)
        if prediction.label == segment.label or prediction.score < self._threshold:
            return segment
        return replace(segment, label=prediction.label, score=prediction.score)
