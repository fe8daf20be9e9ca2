"""KTH (Schuldt, Laptev and Caputo 2004)."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from actiontk import Clip, DataError, Record, Splits, VideoFile
from actiontk_zoo.datasets.common import VIDEO_SUFFIX, DownloadedDataset, blank_video, divide, read_lines

CLASSES = ("boxing", "handclapping", "handwaving", "jogging", "running", "walking")
TRAINING_PEOPLE = range(11, 19)
VALIDATION_PEOPLE = (1, 4, 19, 20, 21, 23, 24, 25)
_NAME = rf"(person\d\d_(?:{'|'.join(CLASSES)})_d\d)"
_RANGE = r"(\d+)\s*-\s*(\d+)"


class KTH(DownloadedDataset):
    """KTH: 6 actions by 25 people, cut into its official segments. 8 people train, 8 validate and 9 test.

    Args:
        root: The folder with 00sequences.txt and the videos, at any depth.
    """

    homepage = "https://www.csc.kth.se/cvap/actions/"

    def __init__(self, root: str = "data/kth") -> None:
        super().__init__(root)

    def examples(self) -> Sequence[Clip]:
        """Return a blank video."""
        return [blank_video(120, 160)]

    def splits(self, kinds: Collection[str]) -> Splits:
        """Make a record of each segment, and divide them by person."""
        files = self.find(video=rf"{_NAME}(?:_uncomp)?{VIDEO_SUFFIX}", index=r"(?:00)?(sequences)\.txt")
        self.require_files("00sequences.txt", (), files["index"])
        segments = read_sequences(files["index"]["sequences"])
        self.require_files("personNN_ACTION_dK_uncomp.avi videos", segments, files["video"])
        records = []
        for name, ranges in segments.items():
            person, action, _ = name.split("_")
            number = int(person.removeprefix("person"))
            split = "train" if number in TRAINING_PEOPLE else "val" if number in VALIDATION_PEOPLE else "test"
            for first, last in ranges:
                sources = {"video": VideoFile(files["video"][name], first - 1, last)}
                records.append(
                    (split, Record(f"{name}_{first}-{last}", CLASSES.index(action), sources, person))
                )
        return divide(CLASSES, records, {"train": 760, "val": 768, "test": 863})


def read_sequences(path: Path) -> dict[str, list[tuple[int, int]]]:
    """Return each video's segments, as first and last frames counted from 1."""
    segments: dict[str, list[tuple[int, int]]] = {}
    for place, line in read_lines(path):
        if not re.match(r"\W*person\d+_", line.lower()) or "*missing*" in line.lower():
            continue  # The header's prose, or the one video that was never published.
        match = re.fullmatch(rf"{_NAME}\s+frames\s+((?:{_RANGE}[\s,;]*)+)", line.lower())
        ranges = [(int(first), int(last)) for first, last in re.findall(_RANGE, match[2])] if match else []
        if not match or not all(1 <= first <= last for first, last in ranges):
            raise DataError(
                f"{place}: expected the likes of 'person01_boxing_d1 frames 1-95, 96-185', not {line!r}."
            )
        segments.setdefault(match[1], []).extend(ranges)
    return segments
