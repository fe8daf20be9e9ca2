"""HMDB51 (Kuehne et al. 2011)."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Literal

from actiontk import Clip, DataError, Record, Splits, VideoFile
from actiontk_zoo.datasets.common import VIDEO_SUFFIX, DownloadedDataset, blank_video, divide, read_lines

_SPLIT_OF_FLAG = {"1": "train", "2": "test"}  # 0 marks a clip that the split leaves out.
# A name ends in the action and six fields of metadata. What comes before names the film.
_METADATA = r"(?:_[^_]+){6}"


class HMDB51(DownloadedDataset):
    """HMDB51: 51 actions in films and web video, with three official splits.

    Args:
        root: The folder with a folder of videos for each class and testTrainMulti_7030_splits, at any depth.
        split: Which official split.
    """

    homepage = "https://serre-lab.clps.brown.edu/resource/hmdb-a-large-human-motion-database/"
    # The training and test clips of each official split.
    sizes: ClassVar[Mapping[int, tuple[int, int]]] = dict.fromkeys((1, 2, 3), (3570, 1530))

    def __init__(self, root: str = "data/hmdb51", split: Literal[1, 2, 3] = 1) -> None:
        super().__init__(root)
        self.split = split

    def examples(self) -> Sequence[Clip]:
        """Return a blank video."""
        return [blank_video(240, 320)]

    def splits(self, kinds: Collection[str]) -> Splits:
        """Follow each class's list."""
        files = self.find(video=rf"(.+){VIDEO_SUFFIX}", lists=rf"(.+)_test_split{self.split}\.txt")
        self.require_files(f"CLASS_test_split{self.split}.txt lists", (), files["lists"])
        classes = sorted(files["lists"])
        listed = [
            (label, *item)
            for label, action in enumerate(classes)
            for item in _read_list(files["lists"][action])
        ]
        self.require_files(".avi videos", [name for _, name, _ in listed], files["video"])
        records = []
        for label, name, split in listed:
            film = re.sub(rf"_{re.escape(classes[label])}{_METADATA}$", "", name)
            records.append(
                (split, Record(name, label, {"video": VideoFile(files["video"][name.lower()])}, film))
            )
        train, test = self.sizes[self.split]
        return divide(classes, records, {"train": train, "test": test})


def _read_list(path: Path) -> list[tuple[str, str]]:
    """Return the name and the split of each clip that is in one."""
    clips = []
    for place, line in read_lines(path):
        if not (match := re.fullmatch(rf"(.+){VIDEO_SUFFIX}[\s,;]+([012])", line, re.IGNORECASE)):
            raise DataError(f"{place}: expected a video's name and 0, 1 or 2, not {line!r}.")
        if match[2] in _SPLIT_OF_FLAG:
            clips.append((match[1], _SPLIT_OF_FLAG[match[2]]))
    return clips
