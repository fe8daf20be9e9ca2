"""UTD-MHAD (Chen, Jafari and Kehtarnavaz 2015)."""

import re
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from actiontk import Clip, DataError, FileSource, Layout, Record, Source, Splits, Video, VideoFile
from actiontk_zoo.datasets.common import VIDEO_SUFFIX, DownloadedDataset, blank_skeleton, blank_video, divide
from actiontk_zoo.layouts import UTD20
from actiontk_zoo.readers.clip_files import clip_name, open_clip
from actiontk_zoo.readers.poses import PoseFile, Recording

CLASSES = re.split(
    r",\s+",
    """swipe left, swipe right, wave, clap, throw, cross arms, basketball shot, draw X, circle clockwise,
    circle anticlockwise, triangle, bowling, boxing, baseball swing, tennis swing, arm curl, tennis serve,
    push, knock, catch, pick up and throw, jog, walk, sit to stand, stand to sit, lunge, squat""",
)
_NAME = r"(a\d+_s\d+_t\d+)"
_DEPTH_MILLIMETRES, _DEPTH_GREYS = (2000, 3600), (255, 40)


@dataclass(frozen=True)
class SkeletonMat(PoseFile):
    """A ``*_skeleton.mat`` file."""

    def parse(self, max_frames: float) -> Recording:
        """Read joints x coordinates x frames."""
        return self.from_array(_frames(self.path, "d_skel")[:, None], max_frames, UTD20)


@dataclass(frozen=True)
class DepthMat(FileSource):
    """A ``*_depth.mat`` file, as grey video: near is bright, and the background is black."""

    clip_type: ClassVar[type[Clip]] = Video

    def read(self) -> Video:
        """Read height x width x frames of millimetres."""
        greys = np.interp(np.arange(2**16), _DEPTH_MILLIMETRES, _DEPTH_GREYS).round().astype(np.uint8)
        greys[0] = 0
        return Video(
            list(greys[_frames(self.path, "d_depth").astype(np.uint16)][..., None].repeat(3, axis=-1))
        )


class UTDMHAD(DownloadedDataset):
    """UTD-MHAD: 27 actions by 8 people, as skeletons with depth or colour video. Odd subjects train.

    Args:
        root: The folder with the files, at any depth.
        video: Depth (*_depth.mp4, or else *_depth.mat) or colour (*_color.avi).
    """

    homepage = "https://personal.utdallas.edu/~kehtar/UTD-MHAD.html"

    def __init__(self, root: str = "data/utd-mhad", video: Literal["depth", "color"] = "depth") -> None:
        super().__init__(root)
        self.video = video

    def examples(self) -> Sequence[Clip]:
        """Return a blank skeleton and a blank video."""
        height, width = (240, 320) if self.video == "depth" else (480, 640)
        return blank_skeleton(UTD20), blank_video(height, width)

    def splits(self, kinds: Collection[str]) -> Splits:
        """Pair the files by name, and divide them by subject."""
        files = self.find(
            skeleton=rf"{_NAME}_skeleton\.mat",
            video=rf"{_NAME}_{self.video}{VIDEO_SUFFIX}",
            mat=rf"{_NAME}_{self.video}\.mat",
        )
        files["video"] = files["mat"] | files["video"]
        numbers = {
            name: [int(part[1:]) for part in name.split("_")] for kind in kinds for name in files[kind]
        }
        wanted = {"skeleton": "*_skeleton.mat files", "video": f"*_{self.video} .mat, .mp4 or .avi files"}
        for kind in sorted(kinds):
            self.require_files(wanted[kind], numbers, files[kind])
        records = []
        for name, (action, subject, _) in sorted(numbers.items(), key=lambda item: item[1]):
            sources = {kind: _source(kind, files[kind][name]) for kind in kinds}
            records.append(
                ("train" if subject % 2 else "test", Record(name, action - 1, sources, f"s{subject}"))
            )
        return divide(CLASSES, records, {"train": 431, "test": 430})

    def open_file(self, path: Path, layout: Layout | None) -> tuple[str, Source] | None:
        """Recognise UTD-MHAD's files, and the other videos and skeleton files."""
        name = path.name.lower()
        if name.endswith("_skeleton.mat"):
            return clip_name(path.stem), SkeletonMat(path, layout, people=1)
        if name.endswith(f"_{self.video}.mat"):
            return clip_name(path.stem), DepthMat(path)
        other = "color" if self.video == "depth" else "depth"
        return None if re.match(rf"{_NAME}_{other}\.", name) else open_clip(path, layout, people=1)


def _source(kind: str, path: Path) -> Source:
    if kind == "skeleton":
        return SkeletonMat(path, UTD20, people=1)
    return DepthMat(path) if path.suffix.lower() == ".mat" else VideoFile(path)


def _frames(path: Path, variable: str) -> NDArray[Any]:
    """Read a MATLAB array, and move its last axis, time, to the front."""
    try:
        with path.open("rb") as file:
            content = loadmat(file, variable_names=[variable])
    except (
        MatReadError,
        OSError,
        ValueError,
        IndexError,
        TypeError,
        NotImplementedError,
        zlib.error,
    ) as error:
        raise DataError(f"{path} cannot be read as a MATLAB file: {error}.") from error
    if variable not in content:
        raise DataError(f"{path} has no variable {variable!r}.")
    return np.moveaxis(np.atleast_3d(content[variable]), -1, 0)
