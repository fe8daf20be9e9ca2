"""Skeletons in a folder with a numbered file for each frame, which may hold several clips."""

import os
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self

from actiontk.data.content_hash import content_hash, short_hash
from actiontk.data.pose.detections import Detections
from actiontk.data.pose.pose_file import PoseFile
from actiontk.errors import DataError, some
from actiontk.files import is_visible

# A name's last number is the frame's. It has a fraction only if it is a time since 1970.
_NUMBERED = re.compile(r"(.*?)(?<!\d)(\d{9,}\.\d+|\d+)\D*", re.DOTALL | re.ASCII)
_EARLIEST_TIME = 10**9


@dataclass(frozen=True)
class PoseFrames(PoseFile):
    """The numbered files of one clip in the folder ``path``. A subclass parses one frame's file.

    ``series`` is the name before the number. ``names`` lists the files if the folder has other clips too.

    Attributes:
        suffixes: The endings of the frames' files.
        first_number: The number of a video's first frame, if the format fixes it. By default, the lowest.
    """

    suffixes: ClassVar[Collection[str]]
    first_number: ClassVar[int | None] = None
    reading_options: ClassVar[tuple[str, ...]] = ("options", "series")
    series: str = ""
    names: tuple[str, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return str(self.path / self.series if self.names else self.path)

    @classmethod
    def find(cls, folder: Path, names: Iterable[str]) -> dict[str, Self]:
        """Return the clips that these files make, by the name before the frame's number."""
        by_series = defaultdict(list)
        for name in names:
            match = _NUMBERED.fullmatch(os.path.splitext(name)[0])
            if match:
                by_series[match[1].rstrip("_-. ")].append(name)
        if len(by_series) == 1:
            return {series: cls(folder, series=series) for series in by_series}
        single = [files[0] for files in by_series.values() if len(files) == 1]
        if 2 * len(single) > len(by_series):
            raise DataError(
                f"{folder} has a file for each frame, but their names ({some(single)}) differ in more than"
                " their last number. Name them as CLIP_NUMBER."
            )
        return {series: cls(folder, series=series, names=tuple(own)) for series, own in by_series.items()}

    @abstractmethod
    def parse_frame(self, path: Path) -> Detections:
        """Return the poses in one frame's file."""

    def parse(self) -> Detections:
        """Place the frames by their numbers, since an estimator may write no file for an empty one."""
        frames = {}
        known = {}
        for number, path in self._numbered():
            try:
                found = self.parse_frame(path)
            except ValueError as error:
                raise ValueError(f"{path.name}: {error}") from error
            ids = [None] * len(found.values) if found.tracked else found.ids
            frames[number] = list(zip(found.values, ids, strict=True))
            if len(found.values):
                known = {"coordinates": found.coordinates, "layout": found.layout}
        return Detections.from_frames(frames, **known)

    def fingerprint(self) -> str:
        """Identify this clip's files and their numbers, whatever else the folder holds."""
        if not self.names:
            return super().fingerprint()
        return f"{type(self).__qualname__} {self.identity()} {short_hash(repr(self.names))} {self.options}"

    def identity(self) -> str:
        """Identify the content of this clip's files."""
        if not self.names:
            return super().identity()
        return short_hash(" ".join(content_hash(path) for _, path in self._numbered()))

    def _names(self) -> Sequence[str]:
        if self.names:
            return self.names
        names = sorted(filter(is_visible, os.listdir(self.path)))
        return [name for name in names if os.path.splitext(name)[1].lower() in self.suffixes]

    def _numbered(self) -> list[tuple[int, Path]]:
        """Return each file after its frame, counted from the first. Times in names give only the order."""
        by_number: dict[float, str] = {}
        for name in self._names():
            match = _NUMBERED.fullmatch(os.path.splitext(name)[0])
            if match and match[1].rstrip("_-. ") == self.series:
                number = float(match[2]) if "." in match[2] else int(match[2])
                if by_number.setdefault(number, name) != name:
                    raise ValueError(f"{by_number[number]} and {name} are the same frame")
        numbers = sorted(by_number)
        paths = [self.path / by_number[number] for number in numbers]
        if not numbers or numbers[0] >= _EARLIEST_TIME:
            return list(enumerate(paths))
        first = numbers[0] if self.first_number is None else min(numbers[0], self.first_number)
        return [(int(number - first), path) for number, path in zip(numbers, paths, strict=True)]
