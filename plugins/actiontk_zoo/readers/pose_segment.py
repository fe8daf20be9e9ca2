"""A stretch of a long skeleton recording, given in seconds."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import av
import numpy as np
from numpy.typing import NDArray

from actiontk import MAX_FRAMES, Clip, DataError, Skeleton, Source, VideoFile
from actiontk_zoo.readers.clip_files import whole_recording
from actiontk_zoo.readers.poses import PoseFile, without_empty_frames

_ROUNDING = 1e-4  # Seconds.
_SPARE_FRAMES = 5  # Decoders disagree by a frame or two about where a video ends.


@dataclass(frozen=True)
class PoseSegment(Source):
    """The frames from ``start`` seconds until just before ``end``. ``clock`` is a frame rate or a video."""

    clip_type: ClassVar[type[Clip]] = Skeleton
    file: PoseFile
    start: float
    end: float
    clock: float | Path

    def __str__(self) -> str:
        return f"{self.file} from {self.start:g} s" + (f" to {self.end:g} s" if self.end < math.inf else "")

    def read(self) -> Skeleton:
        """Choose the people within the segment, since the actor can change along a recording."""
        recording = whole_recording(self.file)
        times = self._times(len(recording.frames))
        start, stop = np.searchsorted(times, [self.start - _ROUNDING, self.end - _ROUNDING]).tolist()
        if not 0 < stop - start <= MAX_FRAMES:
            raise DataError(f"{self} has {stop - start:,} frames; a clip needs 1 to {MAX_FRAMES:,}.")
        try:
            return without_empty_frames(self.file.assemble(recording.cut(start, stop)))
        except DataError as error:
            raise DataError(str(error).replace(str(self.file), str(self), 1)) from error

    def fingerprint(self) -> str:
        """Identify the files and the times."""
        clock = VideoFile(self.clock).fingerprint() if isinstance(self.clock, Path) else self.clock
        return f"{self.file.fingerprint()} {self.start} {self.end} {clock}"

    def _times(self, frames: int) -> NDArray[np.float64]:
        if not isinstance(self.clock, Path):
            return np.arange(frames) / self.clock
        times = _frame_times(self.clock, VideoFile(self.clock).fingerprint())
        if frames > len(times) + _SPARE_FRAMES or frames < 0.9 * len(times) - _SPARE_FRAMES:
            raise DataError(
                f"{self.file} has {frames:,} frames and {self.clock} has {len(times):,}, so the video cannot"
                " give the skeleton its times. Set dataset.fps to the skeleton's frame rate."
            )
        return times[:frames]


@functools.lru_cache(maxsize=4)
def _frame_times(video: Path, fingerprint: str) -> NDArray[np.float64]:
    """Return when each frame appears, without decoding any."""
    try:
        with av.open(str(video.absolute()), options={"protocol_whitelist": "file"}) as container:
            times = sorted(
                float(stamp * packet.time_base)
                for packet in container.demux(video=0)
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None
                and not packet.is_discard
            )
        return np.asarray(np.subtract(times, times[0]))
    except (av.FFmpegError, IndexError) as error:
        raise DataError(f"{video} gives no times for its skeleton's frames. Set dataset.fps.") from error
