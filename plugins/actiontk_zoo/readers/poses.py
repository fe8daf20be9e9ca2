"""What all skeleton files share: the limits, the layout, and the choice of people."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from actiontk import MAX_FRAMES, MAX_PEOPLE, Clip, DataError, FileSource, Layout, Skeleton
from actiontk_zoo import layouts as zoo_layouts
from actiontk_zoo.layouts import PICTURE_LAYOUTS
from actiontk_zoo.readers.tracks import Track, assign_slots

LAYOUTS = {name: each for name, each in zoo_layouts.LAYOUTS.items() if name != "h36m17"}
PEOPLE = 2
CROWD = 16  # More people than this in a clip of a frame or so are probably its frames.
_HIGHEST_SCORE = 1.5  # The peak of a heat map can be a little over 1.
_FEWEST_PIXELS = 20


@dataclass(frozen=True)
class Recording:
    """The people in a file, as it has them. ``layout`` is set where the format settles it."""

    tracks: Sequence[Track]
    frames: range
    layout: Layout | None = None

    def cut(self, start: int, stop: int) -> "Recording":
        """Return the frames from ``start`` until just before ``stop``."""
        tracks = [track.select(slice(*np.searchsorted(track.frames, [start, stop]))) for track in self.tracks]
        return replace(self, tracks=tracks, frames=range(start, stop))


@dataclass(frozen=True)
class PoseFile(FileSource):
    """A file of skeletons, read into exactly ``people`` slots. A subclass parses one format.

    ``layout`` is the one that the file must have, and ``coordinates`` says how many of a joint's values are
    positions, where the format leaves that open.
    """

    clip_type: ClassVar[type[Clip]] = Skeleton
    layout: Layout | None = None
    people: int = PEOPLE
    coordinates: int | None = None

    @abstractmethod
    def parse(self, max_frames: float) -> Recording:
        """Read the file, and refuse it as soon as it is known to be over a limit."""

    def read(self) -> Skeleton:
        """Return the clip, without the frames in which nobody is seen."""
        return without_empty_frames(self.assemble(self.parsed(MAX_FRAMES)))

    def read_recording(self) -> Skeleton:
        """Return every frame, so that times are right."""
        return self.assemble(self.parsed(math.inf))

    def parsed(self, max_frames: float) -> Recording:
        """Parse the file, or say why not."""
        try:
            if self.path.is_file() and self.path.stat().st_size == 0:
                raise ValueError("it is empty")
            with np.errstate(over="ignore", invalid="ignore"):  # What is not finite counts as lost.
                return self.parse(max_frames)
        except (OSError, ValueError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or str(error).rstrip(".")
            raise DataError(f"{self} cannot be read: {cause}.") from error

    def assemble(self, recording: Recording) -> Skeleton:
        """Repair the tracks, and put the chosen ones in slots."""
        with np.errstate(invalid="ignore"):
            tracks = list(filter(None, map(Track.repaired, recording.tracks)))
        if not tracks:
            raise DataError(f"{self} cannot be used: nobody is seen in it.")
        layout = self.layout_of(recording)
        return assign_slots(
            self.choose(tracks) if tracks[1:] else tracks, self.people, recording.frames, layout
        )

    def choose(self, tracks: list[Track]) -> list[Track]:
        """Return the tracks in the order in which they get slots."""
        return sorted(tracks, key=lambda track: -track.prominence)

    def layouts_for(self, recording: Recording) -> list[Layout]:
        """Return the layouts that the file may have."""
        joints, stated = recording.tracks[0].poses.shape[1], recording.layout
        if self.layout is None:
            return [stated] if stated else [layout for layout in LAYOUTS.values() if len(layout) == joints]
        contradicted = stated not in (None, self.layout) and self.layout in LAYOUTS.values()
        return [] if contradicted or len(self.layout) != joints else [self.layout]

    def layout_of(self, recording: Recording) -> Layout:
        """Return the file's layout, or say why it is the wrong one or cannot be told."""
        if len(fitting := self.layouts_for(recording)) == 1:
            return fitting[0]
        found = f"{self} has {recording.tracks[0].poses.shape[1]} joints"
        if self.layout:
            found += f" in the layout {recording.layout.name}" if recording.layout else ""
            raise DataError(
                f"{found}, but the model's layout is {self.layout.name} ({len(self.layout)} joints)."
            )
        if fitting:
            names = " or ".join(layout.name for layout in fitting)
            raise DataError(
                f"{found}, which could be {names}. Say which with --cfg-options dataset.layout=NAME."
            )
        raise DataError(
            f"{found}, as no built-in layout has. Give its bones as dataset.layout=[(0,1),(1,2),...]."
        )

    def from_array(self, values: NDArray[Any], max_frames: float, layout: Layout | None = None) -> Recording:
        """Make a track of each person in frames x people x joints x values."""
        check_size(len(values), values.shape[1], max_frames)
        poses, scores = self.split_scores(values)
        frames = np.arange(len(values))
        tracks = [
            Track(frames, poses[:, person], None if scores is None else scores[:, person])
            for person in range(values.shape[1])
        ]
        return Recording(tracks, range(len(values)), layout)

    def split_scores(self, array: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.float32] | None]:
        """Divide ... x joints x values into the positions and, if there are any, the scores."""
        count = array.shape[-1]
        if array.dtype.kind not in "fiu" or not 2 <= count <= 4:
            raise ValueError(f"a joint needs 2 to 4 numbers, but it has {count} of type {array.dtype.name}")
        values = np.array(array, np.float32)
        coordinates = self.coordinates or (2 if count == 3 and self._ends_in_score(values) else min(count, 3))
        if count - coordinates not in (0, 1):
            raise ValueError(f"a joint has {count} numbers, but dataset.coordinates is {coordinates}")
        return values[..., :coordinates], values[..., -1] if count > coordinates else None

    def _ends_in_score(self, values: NDArray[np.float32]) -> bool:
        """Tell a score from a depth: it is from 0 to about 1, and belongs to positions in a picture."""
        if np.any(values[..., 2] < 0) or np.any(values[..., 2] > _HIGHEST_SCORE):
            return False
        if not np.any(values[..., 2] > 0):  # A depth of zero was added to make them 3D.
            return False
        layouts = [self.layout] if self.layout else list(LAYOUTS.values())
        fitting = [layout for layout in layouts if len(layout) == values.shape[-2]]
        in_picture = bool(fitting) and all(layout in PICTURE_LAYOUTS for layout in fitting)
        return in_picture or bool(np.any(values[..., :2] > _FEWEST_PIXELS))


def check_size(frames: int, people: int, max_frames: float) -> None:
    """Refuse a file that is over a limit."""
    if frames > max_frames:
        raise ValueError(f"it has {frames:,} frames, and the limit for a clip is {MAX_FRAMES:,}")
    if people > MAX_PEOPLE:
        raise ValueError(f"it has {people:,} people in a frame, and the limit is {MAX_PEOPLE}")


def without_empty_frames(clip: Skeleton) -> Skeleton:
    """Drop the frames in which nobody is seen."""
    seen = clip.joints.reshape(len(clip), -1).any(1)
    return clip if seen.all() else clip.take(np.flatnonzero(seen))
