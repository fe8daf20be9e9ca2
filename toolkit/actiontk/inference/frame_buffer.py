"""The latest frames of a long or live recording, as each stream needs them."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from actiontk.data.clips import Clip, Skeleton, Times, Video
from actiontk.data.extractor import Extractor
from actiontk.data.join import join
from actiontk.data.opencv import cv2
from actiontk.inference.arrays import Poses
from actiontk.inference.stream import Stream
from actiontk.loading.follower import Follower, Results

Instant = Mapping[str, Any]  # For each kind, one frame: as a clip, or as raw poses.


class _Held(NamedTuple):
    time: float
    frames: Instant  # By stream. One whose extractor follows the video needs none.
    extracted: Results


class FrameBuffer:
    """Holds frames, shrunk or replaced by extractors' results as they arrive, and joins them into clips.

    Args:
        streams: The streams to serve.
        given: The settings of extractions whose results the caller passes to ``add``.
    """

    def __init__(self, streams: Mapping[str, Stream], given: Iterable[str] = ()) -> None:
        self._streams = streams
        extractions = [(own.extraction, own.meta.timing) for own in streams.values() if own.extraction]
        self._follower = Follower(extractions, given)
        self._held: deque[_Held] = deque()

    def __bool__(self) -> bool:
        return bool(self._held)

    @property
    def first_time(self) -> float:
        """When the oldest frame appears."""
        return self._held[0].time

    @property
    def last_time(self) -> float:
        """When the newest frame appears."""
        return self._held[-1].time

    def add(self, time: float, frames: Instant, given: Results | None = None) -> None:
        """Take the next frame of each kind."""
        extracted = {}
        if Video.kind in frames:
            extracted = self._follower.push(time, frames[Video.kind].frames[0], given)
        kept = {}
        for_extractor: dict[str, Clip] = {}
        for name, stream in self._streams.items():
            if _is_prepared_early(stream):
                kept[name] = stream.pipeline.prepared(frames[stream.kind]).take(np.array([0]))
            elif stream.extraction is None:
                kept[name] = frames[stream.kind]
            elif not self._follower.follows(stream.extraction):
                if stream.origin not in for_extractor:
                    for_extractor[stream.origin] = _shrunk(frames[stream.kind], stream.extraction.extractor)
                kept[name] = for_extractor[stream.origin]
        self._held.append(_Held(time, kept, extracted))

    def drop_before(self, time: float) -> None:
        """Forget the frames before a time, apart from the newest."""
        while len(self._held) > 1 and self._held[0].time < time:
            self._held.popleft()

    def prepared(self, start: float = -np.inf, end: float = np.inf) -> dict[str, Clip]:
        """Return the frames between two times as ``Stream.prepare`` would, without those that show nobody.

        A stream that is given skeletons is left out if most frames show nobody.
        """
        held = [item for item in self._held if start <= item.time < end]
        extracted = self._extracted(held)
        prepared = {}
        for name, stream in self._streams.items() if held else ():
            shown = [item for item in held if not _shows_nobody(item.frames.get(name))]
            if 2 * len(shown) >= len(held):
                clip = self._clip(name, shown, extracted)
                prepared[name] = clip if _is_prepared_early(stream) else stream.pipeline.prepared(clip)
        return prepared

    def recordings(self, streams: Iterable[str]) -> dict[str, Clip]:
        """Return every frame that is held, with its time, before any step of the pipelines."""
        held = list(self._held)
        extracted = self._extracted(held)
        return {name: self._clip(name, held, extracted, whole=True) for name in streams}

    def _extracted(self, held: Sequence[_Held]) -> Results:
        """Join each extractor's results. One that skipped all these frames gives its nearest result."""
        joined = {}
        for settings in self._follower.latest:
            results = [item.extracted[settings] for item in held if settings in item.extracted]
            joined[settings] = join(results or [self._nearest_result(settings, held)])
        return joined

    def _nearest_result(self, settings: str, held: Sequence[_Held]) -> Clip:
        others = [item for item in self._held if settings in item.extracted]
        if not (others and held):
            return self._follower.latest[settings]
        return min(others, key=lambda item: abs(item.time - held[0].time)).extracted[settings]

    def _clip(self, name: str, held: Sequence[_Held], extracted: Results, whole: bool = False) -> Clip:
        stream = self._streams[name]
        if stream.extraction and stream.extraction.settings in extracted:
            return extracted[stream.extraction.settings]
        frames, times = [item.frames[name] for item in held], np.array([item.time for item in held])
        if stream.kind == Video.kind:
            clip: Clip = Video([frame.frames[0] for frame in frames], times)
        else:
            clip = _skeleton(frames, times, whole)
        return stream.extraction.apply(clip, extracted) if stream.extraction else clip


def _is_prepared_early(stream: Stream) -> bool:
    """Tell whether frames can be resized as they arrive, once each, and held small."""
    per_frame = all(step.per_frame for step in stream.pipeline.once)
    return stream.kind == Video.kind and stream.extraction is None and per_frame


def _shrunk(frame: Any, extractor: Extractor) -> Any:
    """Make a video's frame as small as an extractor allows."""
    if not (isinstance(frame, Video) and extractor.enough_pixels):
        return frame
    height, width, _ = frame.frame_shape
    scale = math.sqrt(extractor.enough_pixels / (height * width))
    if scale > 0.5:  # It is not worth a second resizing.
        return frame
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return Video([np.asarray(cv2.resize(frame.frames[0], size, interpolation=cv2.INTER_AREA))])


def _shows_nobody(frame: Clip | Poses | None) -> bool:
    if isinstance(frame, Poses):
        return not np.nan_to_num(frame.values).any()
    return frame is not None and frame.is_empty


def _skeleton(frames: Sequence[Any], times: Times, whole: bool) -> Skeleton:
    """Join frames of skeletons. Raw poses are linked and repaired, as a file's would be."""
    if not isinstance(frames[0], Poses):
        clip = replace(join(frames), times=times)
        return clip if whole else _actor_first(clip)
    seen = [frame for frame in frames if not _shows_nobody(frame)]
    options = frames[0].options
    if not seen:
        assert options.layout  # A stream reads skeletons in its model's layout.
        return Skeleton(
            np.zeros((len(frames), 1, len(options.layout), 1), np.float32), options.layout, None, times
        )
    values = np.zeros((len(frames), *np.max([frame.values.shape[1:] for frame in seen], 0)), np.float32)
    for slots, frame in zip(values, frames, strict=True):
        if frame.values.size:
            slots[: frame.values.shape[1]] = frame.values[0]
    poses = Poses(values, options)
    return replace(poses.read_recording(), times=times) if whole else poses.read()


def _actor_first(clip: Skeleton) -> Skeleton:
    """Put the body that is seen most in the first slot, where a training clip has the actor."""
    order = np.argsort(-clip.present.sum(0), kind="stable")
    return clip.rearranged(lambda values: values[:, order])
