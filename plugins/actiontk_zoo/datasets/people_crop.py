"""NTU's video, cropped to the people that its skeleton file places in the picture."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from actiontk import Clip, DataError, FileSource, Video, VideoFile
from actiontk_zoo.readers.ntu_skeleton import NTUSkeletonFile

_MARGIN = 0.15  # On each side, as a share of the people's extent. Joints lie well inside a body.
_SMALLEST = 0.25  # Of the frame's short side.


@dataclass(frozen=True)
class PeopleCrop(FileSource):
    """One square of a video, which holds its people for the whole clip. So their movement is kept."""

    clip_type: ClassVar[type[Clip]] = Video
    skeleton: Path

    def read(self) -> Video:
        """Return the cropped video; the whole of it if the skeleton file has no picture coordinates."""
        if not self.skeleton.is_file():
            raise DataError(f"{self.path} is cropped to its people, which needs {self.skeleton}.")
        video, points = VideoFile(self.path).read(), NTUSkeletonFile(self.skeleton).picture_points()
        if not len(points):
            return video
        frame = np.array(video.frame_shape[:2])
        low, high = points.min(0) * frame, points.max(0) * frame
        wanted = max((high - low).max() * (1 + 2 * _MARGIN), _SMALLEST * frame.min())
        height, width = sides = np.minimum(round(wanted), frame)
        top, left = ((low + high - sides) / 2).round().clip(0, frame - sides).astype(int)
        return video.map(lambda pixels: pixels[top : top + height, left : left + width])

    def fingerprint(self) -> str:
        """Identify both files."""
        return f"{super().fingerprint()} {NTUSkeletonFile(self.skeleton).fingerprint()}"
