"""UTD-MHAD (Chen, Jafari and Kehtarnavaz 2015)."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from actiontk import Clip, ReadOptions, Record, Source, Splits, VideoFile
from actiontk_zoo.datasets.common import VIDEO_SUFFIX, DownloadedDataset, blank_skeleton, blank_video, divide
from actiontk_zoo.layouts import UTD20
from actiontk_zoo.readers.utd_mat import DepthMat, SkeletonMat

CLASSES = re.split(
    r",\s+",
    """swipe left, swipe right, wave, clap, throw, cross arms, basketball shot, draw X, circle clockwise,
    circle anticlockwise, triangle, bowling, boxing, baseball swing, tennis swing, arm curl, tennis serve,
    push, knock, catch, pick up and throw, jog, walk, sit to stand, stand to sit, lunge, squat""",
)
_NAME = r"(a\d+_s\d+_t\d+)"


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
            sources = {kind: self._source(kind, files[kind][name]) for kind in kinds}
            records.append(
                ("train" if subject % 2 else "test", Record(name, action - 1, sources, f"s{subject}"))
            )
        return divide(CLASSES, records, {"train": 431, "test": 430})

    def read_options(self) -> ReadOptions:
        """Read one person, and pass over the other kind of video, which has the same names."""
        if self.video == "color":
            return ReadOptions(UTD20, people=1, ignore=rf"{_NAME}_depth\.")
        return ReadOptions(UTD20, people=1, readers=({"type": "UTDDepth"},), ignore=rf"{_NAME}_color\.")

    def _source(self, kind: str, path: Path) -> Source:
        if kind == "skeleton":
            return SkeletonMat(path, self.read_options())
        return DepthMat(path) if path.suffix.lower() == ".mat" else VideoFile(path)
