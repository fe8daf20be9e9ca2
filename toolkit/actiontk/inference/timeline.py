"""A sliding window, over live frames or over a long recording."""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.sources import Source
from actiontk.data.video.decoder import FileFrames
from actiontk.errors import ConfigError, DataError, IncompatibleError
from actiontk.evaluation.fusion import Probabilities
from actiontk.inference.arrays import Poses
from actiontk.inference.predictor import Input, Prediction, Predictor, naming
from actiontk.inference.segments import TOLERANCE, Segment, Segmenter
from actiontk.inference.stream import Stream

_SPARE_FRAMES = 2  # By which a recording's video and skeleton may differ, or by 1% if that is more.

Instant = Mapping[str, Any]  # For each kind or each stream, one frame: as a clip, or as raw poses.


class _Held(NamedTuple):
    time: float
    frames: Instant


class SlidingWindow:
    """Turns frames into timed segments, holding no more than one window of them.

    Args:
        predictor: What ``actiontk.load`` returns.
        window: The seconds that the model sees at once. Make it about as long as a training clip.
        stride: The seconds between windows; by default an eighth of the window.
        threshold: Where the model is less sure than this, there is no action.
        fps: The rate of frames that come without times. A video file has its own.

    Attributes:
        latest: The last window's prediction; None before the first, and while nobody is seen.
        time: Where the last frame ends, in seconds.
    """

    def __init__(
        self,
        predictor: Predictor,
        *,
        window: float = 2.0,
        stride: float | None = None,
        threshold: float = 0.5,
        fps: float = 30.0,
    ) -> None:
        stride = window / 8 if stride is None else stride
        if not (0 < stride <= window < math.inf and 0 < fps < math.inf and 0 <= threshold <= 1):
            raise ConfigError(
                "A timeline needs 0 < stride <= window, fps above 0 and a threshold from 0 to 1,"
                f" not {stride=:g}, {window=:g}, {fps=:g} and {threshold=:g}."
            )
        if other := {stream.kind for stream in predictor.streams.values()} - {Video.kind, Skeleton.kind}:
            raise IncompatibleError(
                f"A timeline needs video or skeletons, and this model reads {other.pop()}."
            )
        self.predictor = predictor
        self.window, self.stride, self.threshold, self.fps = window, stride, threshold, fps
        self._restart()

    def push(self, *frames: ArrayLike, time: float | None = None) -> list[Segment]:
        """Add the next frame, for each kind that the model reads. Return the segments that are now complete.

        A video's frame is uint8 height x width x 3 (RGB). A skeleton's is joints x coordinates or bodies x
        joints x coordinates, with zeros or an empty array for nobody. ``time`` is in seconds.
        """
        with naming("The frame"):
            copies = [np.array(frame)[None] for frame in frames]  # A camera may reuse its array.
            return self._add(self.predictor.by_kind(copies), time)

    def flush(self) -> list[Segment]:
        """End the recording, and return its remaining segments. The next frame starts a new one."""
        try:
            with naming("The last window"):
                return (self._classify() if self._unseen else []) + self._segmenter.finish()
        finally:
            self._restart()

    def scan(self, *inputs: Input) -> list[Segment]:
        """Return the segments of a whole recording, given as for ``Predictor.predict``."""
        parts = self.predictor.by_kind(inputs)
        name = " with ".join(str(part) if isinstance(part, Source) else kind for kind, part in parts.items())
        self._restart()
        try:
            with naming(name):
                instants = _in_step({kind: _whole(part) for kind, part in parts.items()})
                return [item for time, frames in instants for item in self._add(frames, time)] + self.flush()
        finally:
            self._restart()

    def _restart(self) -> None:
        self.latest: Prediction | None = None
        self.time = 0.0
        self._held: deque[_Held] = deque()
        self._due = math.inf  # When the next window ends.
        self._unseen = False  # Some frames are in no window yet.
        self._segmenter = Segmenter(self.predictor.classes, self.threshold, self.window / 3)

    def _add(self, frames: Instant, time: float | None) -> list[Segment]:
        previous = self._held[-1].time if self._held else None
        period = 1 / self.fps
        if time is None:
            time = self.time
        elif not math.isfinite(time) or (previous is not None and time < previous):
            raise DataError(f"Frames must come in order of time, but {time} follows {previous}.")
        elif previous is not None:
            period = min(time - previous, self.stride)  # A frame is taken to last as long as the one before.
        kept = {name: _early(stream, frames[stream.kind]) for name, stream in self.predictor.streams.items()}
        end, finished = max(self.time, time + period) if self._held else time + period, []
        if previous is None:
            self._due = time + self.window
        elif self._unseen and end > self._due + self.stride:  # After a gap, earlier frames are about to go.
            finished = self._classify()
        self._held.append(_Held(time, kept))
        self.time, self._unseen = end, True
        while len(self._held) > 1 and self._held[0].time < end - self.window - period / 2:
            self._held.popleft()
        if (late := end + TOLERANCE - self._due) >= 0:
            self._due += self.stride * (late // self.stride + 1)
            finished += self._classify()
        return finished

    def _classify(self) -> list[Segment]:
        rows = {}
        for name, stream in self.predictor.streams.items():
            if (row := _probabilities(stream, [held.frames[name] for held in self._held])) is not None:
                rows[name] = row
        self.latest, self._unseen = self.predictor.fuse(rows) if rows else None, False
        probabilities = self.latest.probabilities if self.latest else None
        return self._segmenter.add(self._held[0].time, self.time, probabilities)


def _whole(part: Source | Clip) -> Clip:
    return part.read_recording() if isinstance(part, Source) else part


def _in_step(clips: Mapping[str, Clip]) -> Iterator[tuple[float | None, Instant]]:
    """Yield the clips' frames side by side, with the time if one of them has it."""
    count = spare = 0
    for items in itertools.zip_longest(*map(_frames, clips.values())):
        if None not in items:
            count += 1
            time = next((time for time, _ in items if time is not None), None)
            yield time, {frame.kind: frame for _, frame in items}
        elif (spare := spare + 1) > max(_SPARE_FRAMES, count / 100):
            raise ValueError(f"the {[*clips][items.index(None)]} ends early, after {count:,} frames")
    if not count:
        raise ValueError("it has no frames")


def _frames(clip: Clip) -> Iterator[tuple[float | None, Clip]]:
    if not isinstance(clip, Video):
        return ((None, clip.take(np.array([index]))) for index in range(len(clip)))
    timed = clip.frames.timed() if isinstance(clip.frames, FileFrames) else ((None, f) for f in clip.frames)
    return ((time, Video([frame])) for time, frame in timed)


def _is_prepared_early(stream: Stream) -> bool:
    """Tell whether frames can be resized as they arrive, once each, and held small."""
    return stream.kind == Video.kind and all(step.per_frame for step in stream.pipeline.once)


def _early(stream: Stream, frame: Clip | Poses) -> Clip | Poses:
    if isinstance(frame, Video) and _is_prepared_early(stream):
        return stream.pipeline.prepared(frame).take(np.array([0]))
    return frame


def _probabilities(stream: Stream, frames: Sequence[Any]) -> Probabilities | None:
    clip = Video([item.frames[0] for item in frames]) if stream.kind == Video.kind else _people(frames)
    if clip is None:
        return None
    return stream.probabilities(clip if _is_prepared_early(stream) else stream.pipeline.prepared(clip))


def _people(frames: Sequence[Any]) -> Clip | None:
    """Join frames of skeletons as in a training clip, without the empty ones. None if most are empty."""
    raw = isinstance(frames[0], Poses)
    seen = [frame for frame in frames if np.nan_to_num(frame.values if raw else frame.joints).any()]
    if 2 * len(seen) < len(frames):
        return None
    if raw:
        values = np.zeros((len(seen), *np.max([frame.values.shape[1:] for frame in seen], 0)), np.float32)
        for slots, frame in zip(values, seen, strict=True):
            slots[: frame.values.shape[1]] = frame.values[0]
        return Poses(values, seen[0].options).read()
    scores = None if seen[0].scores is None else np.concatenate([frame.scores for frame in seen])
    clip = Skeleton(np.concatenate([frame.joints for frame in seen]), seen[0].layout, scores)
    most_seen = np.argsort(-clip.present.sum(0), kind="stable")  # The first slot is the actor's.
    return clip.rearranged(lambda values: values[:, most_seen])
