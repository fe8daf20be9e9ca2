"""NTU's video, cropped to the people that its skeleton file places in the picture."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from actiontk import VIDEO_SUFFIXES, Clip, DataError, FileSource, Reader, Video, VideoFile
from actiontk.utils import clip_name
from actiontk_zoo.datasets.common import walk
from actiontk_zoo.readers.ntu_skeleton import NTUSkeletonFile

_MARGIN = 0.15  # On each side, as a share of the people's extent. Joints lie well inside a body.
_SMALLEST = 0.25  # Of the frame's short side.


@dataclass(frozen=True)
class PeopleCrop(FileSource):
    """One square of a video, which holds its people for the whole clip. So their movement is kept."""

    clip_type: ClassVar[type[Clip]] = Video
    reading_options: ClassVar[tuple[str, ...]] = ("skeleton",)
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


class NTUPeopleCropReader(Reader):
    """Videos, each cropped to the people in the .skeleton file of its name, for NTU's crop_to_people.

    Args:
        root: A folder in which to look for a skeleton that is not beside its video.
    """

    suffixes = VIDEO_SUFFIXES
    automatic = False

    def __init__(self, root: str | None = None) -> None:
        self.root = root

    def open(self, path: Path) -> PeopleCrop:
        """Pair a video with its skeleton. If there is none, reading says so."""
        skeleton = path.with_name(f"{clip_name(path.stem)}.skeleton")
        if self.root and not skeleton.exists():
            skeleton = _skeletons_below(Path(self.root).expanduser()).get(skeleton.name.lower(), skeleton)
        return PeopleCrop(path, skeleton)


@functools.lru_cache(maxsize=1)
def _skeletons_below(root: Path) -> dict[str, Path]:
    paths = (folder / name for folder, _, names in walk(root) for name in names)
    return {path.name.lower(): path for path in paths if path.suffix.lower() == ".skeleton"}
