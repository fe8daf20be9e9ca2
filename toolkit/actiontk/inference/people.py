"""A label or a timeline for each person, from their skeleton and the picture around them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.join import join
from actiontk.data.segment import Segment
from actiontk.data.sources import Source
from actiontk.data.video.frames import Frame
from actiontk.inference.person_crop import Box, box_of, crop, isolate, still_crop
from actiontk.inference.prediction import Prediction
from actiontk.inference.predictor import Input, Predictor, name_of, naming
from actiontk.inference.timeline import SlidingWindow
from actiontk.inference.tracker import PeopleTracker, TrackedFrame, pose_extractions
from actiontk.loading.follower import Results

_LOST_SECONDS = 1.0  # A person who is not seen for this long has left.
_FLEETING = 0.2  # One who is seen in less than this share of the longest track's frames gets no label.


@dataclass(frozen=True)
class Person:
    """One person in a recording.

    Attributes:
        id: Their number, which stays the same while they are tracked.
        box: The left, top, right and bottom of their joints, in the middle of their time in a clip, or
            where a timeline last saw them.
        prediction: Their label, in a clip.
        segments: Their timeline.
    """

    id: int
    box: Box
    prediction: Prediction | None = None
    segments: list[Segment] = field(default_factory=list)


def predict_people(predictor: Predictor, *inputs: Input) -> list[Person]:
    """Label each person in a clip, which is given as for ``Predictor.predict``."""
    parts = predictor.by_kind(inputs)
    tracker = PeopleTracker(predictor)
    with naming(name_of(parts)):
        clips = tracker.read(parts)
        tracks: dict[int, list[Skeleton]] = {}
        for item in tracker.frames(clips):
            for number, pose in item.people.items():
                tracks.setdefault(number, []).append(pose)
        longest = max(map(len, tracks.values()), default=0)
        poses = {
            number: join(own) for number, own in sorted(tracks.items()) if len(own) >= _FLEETING * longest
        }
        people = []
        for number, skeleton in poses.items():
            others = [other for other in poses.values() if other is not skeleton]
            prediction = predictor.classify(_prepare(predictor, clips, skeleton, others))
            people.append(Person(number, box_of(skeleton.take(np.array([len(skeleton) // 2]))), prediction))
    return people


class PeopleTimelines:
    """A timeline for each person in a long or live recording. It takes ``SlidingWindow``'s options."""

    def __init__(self, predictor: Predictor, **options: float) -> None:
        self._predictor, self._options = predictor, options
        self.fps = SlidingWindow(predictor, **options).fps
        self.tracker = PeopleTracker(predictor, self.fps)
        self._followed: dict[int, _Followed] = {}

    def scan(self, *inputs: Input) -> list[Person]:
        """Return everyone in a whole recording, given as for ``Predictor.predict``."""
        parts = self._predictor.by_kind(inputs)
        self._followed.clear()
        people: dict[int, Person] = {}
        with naming(name_of(parts)):
            for person in self.follow(self.tracker.frames(self.tracker.read(parts))):
                earlier = people[person.id].segments if person.id in people else []
                people[person.id] = replace(person, segments=earlier + person.segments)
        return [people[number] for number in sorted(people)]

    def follow(self, frames: Iterator[TrackedFrame]) -> Iterator[Person]:
        """Yield a person, with their new segments, whenever some are complete and when they leave."""
        for item in frames:
            for number in item.people.keys() - self._followed.keys():
                self._followed[number] = _Followed(SlidingWindow(self._predictor, **self._options))
            for number, followed in list(self._followed.items()):
                if number not in item.people and item.time - followed.last_seen > _LOST_SECONDS:
                    yield self._leave(number)
                elif segments := followed.add(item, item.people.get(number)):
                    yield Person(number, followed.box, segments=segments)
        yield from self.flush()

    def flush(self) -> list[Person]:
        """End the recording, and return everyone who is left with their remaining segments."""
        return [self._leave(number) for number in list(self._followed)]

    def _leave(self, number: int) -> Person:
        followed = self._followed.pop(number)
        return Person(number, followed.box, segments=followed.window.flush())


class _Followed:
    """One person's timeline, which gets frames in which only their surroundings change."""

    def __init__(self, window: SlidingWindow) -> None:
        self.window = window
        self.last_seen = 0.0
        self.box: Box = (0, 0, 0, 0)
        self._picture: Frame | None = None
        self._pose: Skeleton | None = None
        window.restart(given=_pose_settings(window.predictor))

    def add(self, item: TrackedFrame, pose: Skeleton | None) -> list[Segment]:
        if pose is not None:
            self.last_seen, self.box, self._pose = item.time, box_of(pose), pose
        elif item.is_estimated:
            assert self._pose is not None
            pose = replace(self._pose.with_joints(0 * self._pose.joints), times=np.array([item.time]))
        frames: dict[str, Clip] = {}
        if Video.kind in item.frames:
            self._picture = isolate(self.box, item.frames[Video.kind].frames[0], self._picture)
            frames[Video.kind] = Video([self._picture])
        if Skeleton.kind in item.frames and pose is not None:
            frames[Skeleton.kind] = _in_slots(pose, _slots(self.window.predictor))
        given = {} if pose is None else _as_extracted(self.window.predictor, pose)
        return self.window.add(frames, item.time, given)


def _prepare(
    predictor: Predictor, clips: Mapping[str, Clip], skeleton: Skeleton, others: list[Skeleton]
) -> dict[str, Clip]:
    """Return each stream's clip of one person."""
    parts: dict[str, Source | Clip] = {}
    if Skeleton.kind in clips:
        parts[Skeleton.kind] = _in_slots(skeleton, _slots(predictor))
    video = clips.get(Video.kind)
    if isinstance(video, Video):
        region = still_crop(skeleton, others, video.frame_shape)
        parts[Video.kind] = crop(video, region)
        joints = skeleton.joints.copy()
        joints[..., :2] -= region[:2]
        skeleton = skeleton.with_joints(joints)
    return predictor.prepare(parts, _as_extracted(predictor, skeleton))


def _pose_settings(predictor: Predictor) -> list[str]:
    return [extraction.settings for extraction in pose_extractions(predictor)]


def _as_extracted(predictor: Predictor, skeleton: Skeleton) -> Results:
    """Give one person's skeleton as the result of each of the model's pose extractors."""
    blank = Video([np.zeros((1, 1, 3), np.uint8)])
    return {
        extraction.settings: _in_slots(skeleton, extraction.extractor.example(blank).frame_shape[0])
        for extraction in pose_extractions(predictor)
    }


def _in_slots(skeleton: Skeleton, slots: int) -> Skeleton:
    """Add empty bodies, up to the number that the model was trained with."""
    return skeleton.rearranged(lambda values: np.pad(values, [(0, 0), (0, slots - 1), (0, 0), (0, 0)]))


def _slots(predictor: Predictor) -> int:
    return next(own.read_options.people for own in predictor.streams.values() if own.kind == Skeleton.kind)
