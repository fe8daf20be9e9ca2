"""A stretch of a skeleton recording, given in seconds."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np

from actiontk.data.clips import Clip, Skeleton, Times
from actiontk.data.content_hash import content_hash
from actiontk.data.limits import MAX_FRAMES
from actiontk.data.pose.pose_file import People, PoseFile, all_people
from actiontk.data.read_options import ReadOptions
from actiontk.data.sources import Source
from actiontk.data.video.times import frame_times, frames_between
from actiontk.errors import DataError

_SPARE_FRAMES = 5  # Decoders disagree by a frame or two about where a video ends.
_FRAMES_PAST_END = 2  # A segment's end is often rounded up.


@dataclass(frozen=True)
class PoseSegment(Source):
    """The frames from ``start`` seconds until just before ``end``, with their times.

    ``clock`` gives the times: a frame rate, the video that the poses came from, or None for the file's own.
    With ``"frames"``, ``start`` and ``end`` are frames counted from 0, and the file keeps any times it has.
    """

    clip_type: ClassVar[type[Clip]] = Skeleton
    file: PoseFile
    start: float = 0
    end: float = math.inf
    clock: float | Path | Literal["frames"] | None = None

    def __str__(self) -> str:
        if self._is_whole:
            return str(self.file)
        form = "frame {:.0f}" if self.clock == "frames" else "{:g} s"
        until = f" to {form.format(self.end)}" if self.end < math.inf else ""
        return f"{self.file} from {form.format(self.start)}{until}"

    def with_options(self, options: ReadOptions) -> Self:
        """Return the same segment, read with other options."""
        return replace(self, file=self.file.with_options(options))

    def read(self) -> Skeleton:
        """Choose the people within the segment, since the actor can change along a recording."""
        people = self._people()
        length = len(people.frames)
        if length > MAX_FRAMES:
            raise DataError(f"{self} has {length:,} frames, and the limit for a clip is {MAX_FRAMES:,}.")
        return self.file.assemble(people, name=self)

    def read_recording(self) -> Skeleton:
        """Return every frame of the segment, with those in which nobody is seen."""
        return self.file.assemble(self._people(), every_frame=True, name=self)

    def fingerprint(self) -> str:
        """Identify the files and the times."""
        clock = content_hash(self.clock) if isinstance(self.clock, Path) else self.clock
        return f"{self.file.fingerprint()} {self.start} {self.end} {clock}"

    def identity(self) -> str:
        """Identify the footage. All of a file is the same clip as the file."""
        whole = self.file.identity()
        return whole if self._is_whole else f"{whole} {float(self.start)} {float(self.end)}"

    @property
    def _is_whole(self) -> bool:
        return self.start == 0 and self.end == math.inf

    def _people(self) -> People:
        """Return those who are seen in the segment."""
        people = all_people(self.file)
        times = self._times(people)
        frames = people.frames
        if self.clock == "frames":
            if math.inf > self.end > len(frames) + _FRAMES_PAST_END:
                raise DataError(f"{self} cannot be read: the recording has {len(frames):,} frames.")
            frames = frames[int(self.start) : int(min(self.end, len(frames)))]
        elif not self._is_whole:
            if times is None:
                raise DataError(f"{self.file} has no times, so start and end need dataset.fps.")
            self._check_end(times)
            frames = frames[frames_between(times, self.start, self.end)]
        if not frames:
            raise DataError(f"{self} has 0 frames.")
        return replace(people.within(frames), times=times)

    def _times(self, people: People) -> Times | None:
        if self.clock is None or self.clock == "frames":
            return people.times
        length = len(people.frames)
        if not isinstance(self.clock, Path):
            return np.arange(length) / self.clock
        times = frame_times(self.clock)
        spare = length - len(times)
        if spare > _SPARE_FRAMES or length < 0.9 * len(times) - _SPARE_FRAMES:
            raise DataError(
                f"{self.file} has {length:,} frames and {self.clock} has {len(times):,}, so the video"
                " cannot give the skeleton its times. Set dataset.fps to the skeleton's frame rate."
            )
        beyond = times[-1] + _mean_step(times) * np.arange(1, spare + 1)
        return np.concatenate([times, beyond])[:length]

    def _check_end(self, times: Times) -> None:
        """Refuse a segment that goes on after the recording. With a video, that is the video's to say."""
        step = _mean_step(times)
        if (
            not isinstance(self.clock, Path)
            and math.inf > self.end > times[-1] + (1 + _FRAMES_PAST_END) * step
        ):
            raise DataError(f"{self} cannot be read: the recording ends at {times[-1] + step:g} s.")


def _mean_step(times: Times) -> float:
    return float(times[-1] - times[0]) / max(len(times) - 1, 1)
