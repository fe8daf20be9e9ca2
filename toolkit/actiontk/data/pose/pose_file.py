"""The one path from any skeleton format to a ``Skeleton``."""

import functools
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from actiontk.data.clips import Clip, Skeleton, Times
from actiontk.data.layouts import Layout
from actiontk.data.limits import MAX_FRAMES
from actiontk.data.pose.detections import Detections
from actiontk.data.pose.layout_choice import choose_layout, joint_order
from actiontk.data.pose.scores import count_coordinates, is_faint
from actiontk.data.pose.tracks import Track, assign_slots, group_by_person, known_joints
from actiontk.data.read_options import ReadOptions
from actiontk.data.sources import FileSource
from actiontk.errors import DataError

_LARGEST_NUMBER = 1e15  # Beyond it a position is garbage, whose square would overflow.


@dataclass(frozen=True, eq=False)
class People:
    """Everybody in a file, linked into tracks but not yet repaired."""

    tracks: Sequence[Track]
    frames: range
    layout: Layout
    coordinates: int
    has_scores: bool
    times: Times | None

    def within(self, frames: range) -> "People":
        """Return those who are seen in some of the frames."""
        bounds = [frames.start, frames.stop]
        tracks = [track.select(slice(*np.searchsorted(track.frames, bounds))) for track in self.tracks]
        return replace(self, tracks=[track for track in tracks if len(track.frames)], frames=frames)


@dataclass(frozen=True)
class PoseFile(FileSource):
    """A file of skeletons. A subclass parses one format, and linking, repair and slots are done here.

    Attributes:
        drops_faint_poses: Whether a pose whose scores are all low is taken for nobody.
        may_be_empty: Whether a file with nobody in it gives an empty skeleton, and not an error.
    """

    clip_type: ClassVar[type[Clip]] = Skeleton
    reading_options: ClassVar[tuple[str, ...]] = ("options",)
    drops_faint_poses: ClassVar[bool] = True
    may_be_empty: ClassVar[bool] = False
    options: ReadOptions = field(default_factory=ReadOptions)

    @abstractmethod
    def parse(self) -> Detections:
        """Return the poses as the file has them. Raise ``ValueError("it ...")`` if it is malformed."""

    def choose(self, tracks: list[Track]) -> list[Track]:
        """Return repaired tracks in the order in which they get slots."""
        return sorted(tracks, key=lambda track: -track.prominence)

    def with_options(self, options: ReadOptions) -> Self:
        """Return the same file, read with other options."""
        return replace(self, options=options)

    def read(self) -> Skeleton:
        """Return the clip, without the frames in which nobody is seen."""
        found = self.detections()
        if found.length > MAX_FRAMES:
            raise DataError(
                f"{self} has {found.length:,} frames, and the limit for a clip is {MAX_FRAMES:,}."
            )
        return self.assemble(self.people(found))

    def read_recording(self) -> Skeleton:
        """Return every frame, so that times are right."""
        return self.assemble(self.people(self.detections()), every_frame=True)

    def frame_count(self) -> int:
        """Return the number of frames, with those in which nobody is seen."""
        return self.detections().length

    def detections(self) -> Detections:
        """Parse the file, or say why not."""
        with self.reading():
            if self.path.is_file() and self.path.stat().st_size == 0:
                raise ValueError("it is empty")
            return self.parse()

    def people(self, found: Detections) -> People:
        """Mark the lost joints, and link the poses into tracks."""
        if not len(found.values):
            raise DataError(f"{self} cannot be used: nobody is seen in it.")
        with self.reading():
            layout = choose_layout(found, self.options.layout, self)
            everyone = self._everyone(found, layout)
            tracks = group_by_person(everyone, found)
        coordinates, has_scores = everyone.poses.shape[-1], everyone.scores is not None
        return People(tracks, range(found.length), layout, coordinates, has_scores, found.times)

    def ranked(self, people: People) -> list[Track]:
        """Return the repaired tracks, with the likeliest actor first."""
        tracks = [track.repaired() for track in people.tracks]
        return self.choose(tracks) if len(tracks) > 1 else tracks

    def assemble(self, people: People, every_frame: bool = False, name: object = None) -> Skeleton:
        """Put people in slots. Frames with nobody are dropped, unless ``every_frame`` is set or all are so.

        ``name`` is the clip's in messages, if it is only a part of the file.
        """
        tracks = self.ranked(people)
        if not tracks and not self.may_be_empty:
            raise DataError(f"{name or self} cannot be used: nobody is seen in it.")
        is_trimmed = bool(tracks) and not every_frame
        if is_trimmed:
            frames = np.unique(np.concatenate([track.frames for track in tracks]))
        else:
            frames = np.arange(people.frames.start, people.frames.stop)
        shape = (len(frames), self.options.people, len(people.layout), people.coordinates)
        joints, scores, ids = assign_slots(tracks, frames, shape)
        times = None if people.times is None else people.times[frames]
        skeleton = Skeleton(joints, people.layout, scores if people.has_scores else None, times, ids)
        if is_trimmed and len(tracks) > self.options.people:  # Some may have found no slot.
            return skeleton.take(np.flatnonzero((ids >= 0).any(1)))
        return skeleton

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report a malformed file by its name."""
        try:
            with np.errstate(over="ignore", invalid="ignore"):  # What is not finite counts as lost.
                yield
        except (OSError, ValueError, OverflowError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or str(error).rstrip(".")
            raise DataError(f"{self} cannot be read: {cause}.") from error

    def _everyone(self, found: Detections, layout: Layout) -> Track:
        """Return all the poses as one track, with NaN for lost joints."""
        coordinates = count_coordinates(found, layout, self.options)
        values = np.array(found.values, np.float32)[:, joint_order(found.joint_names, layout)]
        values[np.abs(values) > _LARGEST_NUMBER] = np.nan
        poses = values[..., :coordinates]
        scores = np.nan_to_num(values[..., -1]).clip(0) if values.shape[-1] > coordinates else None
        if scores is not None and self.options.version == 1:
            poses[scores == 0] = np.nan
        elif scores is not None and self.drops_faint_poses:
            poses[is_faint(scores)] = np.nan
        poses[~known_joints(poses, scores)] = np.nan
        return Track(found.frames, poses, scores)


def all_people(file: PoseFile) -> People:
    """Link a file of any length. The last few are remembered, since their other segments come next."""
    with file.reading():
        fingerprint = file.fingerprint()
    return _remembered(file, fingerprint)


@functools.lru_cache(maxsize=4)
def _remembered(file: PoseFile, fingerprint: str) -> People:
    return file.people(file.detections())
