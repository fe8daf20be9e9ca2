"""UCF101 (Soomro, Zamir and Shah 2012)."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from actiontk import Clip, DataError, Record, Splits, VideoFile
from actiontk_zoo.datasets.common import VIDEO_SUFFIX, DownloadedDataset, blank_video, divide, read_lines

STANDARD_SIZES = {1: (9537, 3783), 2: (9586, 3734), 3: (9624, 3696)}


class UCF101(DownloadedDataset):
    """UCF101: 101 actions in web video, with three official splits.

    Args:
        root: The folder with UCF-101 and ucfTrainTestlist, at any depth.
        split: Which official split.
    """

    homepage = "https://www.crcv.ucf.edu/data/UCF101.php"

    def __init__(self, root: str = "data/ucf101", split: Literal[1, 2, 3] = 1) -> None:
        super().__init__(root)
        self.split = split

    def examples(self) -> Sequence[Clip]:
        """Return a blank video."""
        return [blank_video(240, 320)]

    def splits(self, kinds: Collection[str]) -> Splits:
        """Follow the split's two lists. A clip's class is the folder that the list gives it."""
        files = self.find(
            video=rf"(v_\w+_g\d+_c\d+){VIDEO_SUFFIX}", lists=r"(classInd|(?:train|test)list0\d)\.txt"
        )
        lists = {"train": f"trainlist0{self.split}", "test": f"testlist0{self.split}"}
        for name in ["classInd", *lists.values()]:
            if name.lower() not in files["lists"]:
                raise self.not_found(f"{name}.txt")
        classes = _read_classes(files["lists"]["classind"])
        labels = {name.lower(): label for label, name in enumerate(classes)}
        listed = []
        for split, name in lists.items():
            for place, line in read_lines(files["lists"][name]):
                match = re.fullmatch(
                    rf"(\w+)[/\\](v_\w+_(g\d+)_c\d+){VIDEO_SUFFIX}(?:[\s,;]+(\d+))?", line, re.IGNORECASE
                )
                if not match or match[1].lower() not in labels:
                    raise DataError(
                        f"{place}: expected CLASS/v_CLASS_gNN_cNN.avi with a known class, not {line!r}."
                    )
                label = labels[match[1].lower()]
                if match[4] and int(match[4]) != label + 1:
                    raise DataError(
                        f"{place}: {match[1]} is class {label + 1} in classInd.txt, not {match[4]}."
                    )
                # Clips with one group number are cut from one recording, in every class.
                listed.append((split, match[2], label, match[3].lower()))
        self.require_files("v_CLASS_gNN_cNN.avi videos", [name for _, name, _, _ in listed], files["video"])
        records = [
            (split, Record(name, label, {"video": VideoFile(files["video"][name.lower()])}, group))
            for split, name, label, group in listed
        ]
        return divide(classes, records, dict(zip(lists, STANDARD_SIZES[self.split], strict=True)))


def _read_classes(path: Path) -> list[str]:
    numbered = []
    for place, line in read_lines(path):
        if not (match := re.fullmatch(r"(\d+)[\s,;]+(\w+)", line)):
            raise DataError(f"{place}: expected a number and a class, not {line!r}.")
        numbered.append((int(match[1]), match[2]))
    return [name for _, name in sorted(numbered)]
