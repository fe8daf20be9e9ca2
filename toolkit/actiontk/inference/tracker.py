"""Who is where in each frame of a recording: from its skeletons, or else estimated from its video."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from actiontk.data.clip_info import DEFAULT_FPS, Timing
from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.sources import Source
from actiontk.errors import IncompatibleError
from actiontk.inference.arrays import Poses
from actiontk.inference.frame_buffer import Instant
from actiontk.inference.predictor import Predictor
from actiontk.inference.recording import instants, read_recording
from actiontk.loading.extraction import Extraction
from actiontk.loading.follower import Follower
from actiontk.plugins.registries import EXTRACTORS

MOST_PEOPLE = 16  # That are followed at once.
_DEFAULT_EXTRACTOR = {"type": "BlazePose", "fps": 15}  # For a model that has none of its own.


class TrackedFrame(NamedTuple):
    """A frame of each kind, and by id a skeleton of one frame and one body for each person in it.

    ``is_estimated`` is false for a frame that the pose extractor skipped.
    """

    time: float
    frames: Instant
    people: Mapping[int, Skeleton]
    is_estimated: bool = True


def pose_extractions(predictor: Predictor) -> list[Extraction]:
    """Return a model's extractions of skeletons from video, with those that others need."""
    used = [
        own
        for stream in predictor.streams.values()
        if stream.extraction
        for own in stream.extraction.with_needs()
    ]
    distinct = {extraction.settings: extraction for extraction in used}
    return [
        extraction for extraction in distinct.values() if issubclass(extraction.extractor.produces, Skeleton)
    ]


class PeopleTracker:
    """Finds everyone in a recording, not just the few that a model's streams are given.

    Args:
        predictor: The model, whose own pose extractor is used if it has one.
        fps: The rate of frames that come without times.
        everyone: If false, follow only as many people as the model does.
    """

    def __init__(self, predictor: Predictor, fps: float = DEFAULT_FPS, everyone: bool = True) -> None:
        self._predictor, self._fps, self._everyone = predictor, fps, everyone
        kinds = {stream.kind for stream in predictor.streams.values()}
        if not kinds <= {Video.kind, Skeleton.kind}:
            raise IncompatibleError(
                f"People are found in video or skeletons, and this model reads {min(kinds)}."
            )
        self._extraction = None if Skeleton.kind in kinds else self._pose_extraction()

    def read(self, parts: Mapping[str, Source | Clip]) -> dict[str, Clip]:
        """Read a whole recording, with a slot for each person in a file of skeletons."""
        parts = dict(parts)
        poses = parts.get(Skeleton.kind)
        if self._everyone and isinstance(poses, Source):
            streams = self._predictor.streams.values()
            trained = next(stream.read_options for stream in streams if stream.kind == Skeleton.kind)
            options = replace(trained, people=MOST_PEOPLE)
            parts[Skeleton.kind] = (
                replace(poses, options=options) if isinstance(poses, Poses) else options.apply(poses)
            )
        return read_recording(self._predictor, parts)

    def frames(self, clips: Mapping[str, Clip]) -> Iterator[TrackedFrame]:
        """Yield each frame of a recording, with its people."""
        return self.track(instants(clips))

    def track(self, frames: Iterable[tuple[float | None, Instant]]) -> Iterator[TrackedFrame]:
        """Yield each of these frames with its people, as it arrives."""
        follower = Follower([(self._extraction, Timing())] if self._extraction else [])
        for number, (time, instant) in enumerate(frames):
            time = number / self._fps if time is None else time
            if self._extraction:
                pose = follower.push(time, instant[Video.kind].frames[0]).get(self._extraction.settings)
            else:
                pose = instant[Skeleton.kind]
            people = _by_person(replace(pose, times=np.array([time]))) if isinstance(pose, Skeleton) else {}
            yield TrackedFrame(time, instant, people, pose is not None)

    def _pose_extraction(self) -> Extraction:
        own = pose_extractions(self._predictor)
        extraction = own[0] if own else Extraction(EXTRACTORS.build(_DEFAULT_EXTRACTOR))
        if not (self._everyone and hasattr(extraction.extractor, "people")):
            return extraction
        extractor = copy.copy(extraction.extractor)
        vars(extractor)["people"] = MOST_PEOPLE
        return Extraction(extractor, extraction.device, extraction.folder)


def _by_person(pose: Skeleton) -> dict[int, Skeleton]:
    """Divide a skeleton of one frame into its bodies. Without ids, a body's slot is its id."""
    people = {}
    for slot in np.flatnonzero(pose.present[0]).tolist():
        number = slot if pose.ids is None else int(pose.ids[0, slot])
        people[number] = pose.rearranged(itemgetter(np.s_[:, slot : slot + 1]))
    return people
