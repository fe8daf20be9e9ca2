"""A user's clips, in a list."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from actiontk import DataError, FileSource, FrameFolder, Source, VideoFile, VideoSegment
from actiontk_zoo.datasets.custom.base import OwnDataset
from actiontk_zoo.datasets.custom.entries import SPLIT_NAMES, WHOLE, Entry, Remarks
from actiontk_zoo.datasets.custom.list_rows import CLIP_COLUMNS, locate, read_rows
from actiontk_zoo.readers.clip_files import file_source, sources_at
from actiontk_zoo.readers.pose_segment import PoseSegment
from actiontk_zoo.readers.poses import PoseFile

_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?\s*s?", re.IGNORECASE)


class ClipList(OwnDataset):
    """Your own clips, in a CSV file or in MMAction2's lists.

    The columns are video and/or skeleton, label, and optionally split, group, and start and end in seconds.

    Args:
        root: The list. Its paths are relative to it.
        val_list: A second list, of validation clips. Then the first has the training clips.
        test_list: Likewise, a list of test clips.
        prefix: The folder that the paths are relative to, if it is not the list's.
        fps: The frame rate of skeletons and frame folders that have a start or an end. By default a skeleton
            has the times of its row's video.
        group: Without a group column, a regular expression that finds the group in a clip's name or folder.
        layout: The skeletons' joints: a built-in layout's name, or bones. By default, told from the files.
        people: How many people of a skeleton file the model sees.
        coordinates: 2 if a joint's third number is a score, 3 if a depth. By default, told from the files.
        classes: The names of numbered classes, or a text file with one on each line.
        first_label: The first class's number, where the labels leave that open.
        test_share: The share that is held out if no test split is given. 1 makes every clip a test clip.
        test_groups: Instead, hold out exactly these groups.
        seed: Another seed holds out other clips.
    """

    def __init__(
        self,
        root: str = "data/clips.csv",
        val_list: str | None = None,
        test_list: str | None = None,
        prefix: str | None = None,
        fps: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(root, **options)
        if fps is not None and not 0 < fps < math.inf:
            raise ValueError(f"fps must be above 0, not {fps}")
        self.further = {
            split: name
            for split, name in [("val", val_list), ("test", test_list)]
            if name and self.test_share < 1
        }
        self.prefix, self.fps = prefix, fps

    @classmethod
    def options_for(cls, path: Path) -> dict[str, Any] | None:
        """Claim .csv, .tsv and .txt files."""
        return (
            {"root": str(path)}
            if path.suffix.lower() in (".csv", ".tsv", ".txt") and path.is_file()
            else None
        )

    def entries(self, remarks: Remarks) -> Iterator[Entry]:
        """Yield the rows that are sound, and remark on all that is wrong with the others."""
        if self.root.is_dir():
            raise DataError(
                f"ClipList reads a list, and {self.root} is a folder. Give the list's own path,"
                " or add --cfg-options dataset.type=ClipFolder."
            )
        lists = {"train" if self.further else "": self.root}
        lists |= {split: self.beside(name) for split, name in self.further.items()}
        for split, path in lists.items():
            folder = self.beside(self.prefix) if self.prefix else path.parent
            for place, cells in read_rows(path, folder, remarks):
                faults: list[str] = []
                entry = self._entry(place, {"split": split} | cells, folder, faults)
                remarks.problems.extend(f"{place}: {fault}." for fault in faults)
                if not faults:
                    yield entry

    def _entry(self, place: str, cells: Mapping[str, str], folder: Path, faults: list[str]) -> Entry:
        if not cells["label"]:
            faults.append("there is no label")
        if cells["split"] and cells["split"].lower() not in SPLIT_NAMES:
            faults.append(f"the split is train, val or test, not {cells['split']!r}")
        whole = _files(cells, folder, faults)
        sources: Mapping[str, Source] = whole
        if "frames" in cells:
            offset, frames = int(cells["offset"]), int(cells["frames"])
            span: tuple[float, float] = offset, offset + frames
            if offset < 0 or frames < 1:
                faults.append(f"it asks for {frames} frames from frame {offset}")
            sources = {kind: FrameFolder(file.path, offset, offset + frames) for kind, file in whole.items()}
        elif (span := _span(cells, faults)) != WHOLE:
            sources = {
                kind: self._segment(file, span, whole.get("video"), faults) for kind, file in whole.items()
            }
        paths = tuple(dict.fromkeys(file.path for file in whole.values()))
        name = os.path.relpath(paths[0], self.root.parent).replace(os.sep, "/") if paths else ""
        return Entry(
            place=place,
            id=name if span == WHOLE else f"{name}@{span[0]:.12g}-{span[1]:.12g}",
            label=cells["label"],
            sources=sources,
            split=SPLIT_NAMES.get(cells["split"].lower()),
            group=cells.get("group") or None,
            paths=paths,
            span=span,
        )

    def _segment(
        self, file: FileSource, span: tuple[float, float], video: FileSource | None, faults: list[str]
    ) -> Source:
        start, end = span
        if isinstance(file, VideoFile):
            return VideoSegment(file.path, start, None if end == math.inf else end)
        if isinstance(file, PoseFile) and (
            clock := self.fps or (isinstance(video, VideoFile) and video.path)
        ):
            return PoseSegment(file, start, end, clock)
        if self.fps:
            first, stop = (
                None if time == math.inf else math.ceil(round(time * self.fps, 3)) for time in span
            )
            return FrameFolder(file.path, first or 0, stop)
        faults.append(f"{file.path.name} has no frame rate, so start and end need dataset.fps")
        return file


def _files(cells: Mapping[str, str], folder: Path, faults: list[str]) -> dict[str, FileSource]:
    """Return a row's files by kind."""
    written = {column: cells[column] for column in CLIP_COLUMNS if cells.get(column)}
    if "path" in written and len(written) > 1:  # Then path is the clip, if the other is only a title.
        written = {column: name for column, name in written.items() if locate(folder, name)} or written
    if not written:
        faults.append("there is no path")
    files: dict[str, FileSource] = {}
    for column, name in written.items():
        if (path := locate(folder, name)) is None:
            faults.append(f"{folder / name} does not exist")
            continue
        found = sources_at(path)
        if column != "skeleton" and path.is_file() and not file_source(path):
            found = {"video": VideoFile(path)}  # The decoder knows more formats than suffixes.
        if not (fitting := {kind: file for kind, file in found.items() if column in (kind, "path")}):
            what = "a skeleton file (.npy, .skeleton or .json)" if column == "skeleton" else "a video"
            faults.append(f"{path} is not {what}, nor a folder of frames")
        files = fitting | files
    return files


def _span(cells: Mapping[str, str], faults: list[str]) -> tuple[float, float]:
    times = list(WHOLE)
    for position, column in enumerate(["start", "end"]):
        if match := _TIME.fullmatch(text := cells.get(column, "")):
            hours, minutes, seconds, exponent = match.groups("")
            times[position] = 3600 * float(hours or 0) + 60 * float(minutes or 0)
            times[position] += float(seconds.replace(",", ".") + exponent)
        elif text:
            faults.append(f"{column} is a time in seconds or as 1:05.5, not {text!r}")
    if times[1] <= times[0]:
        faults.append(f"the end ({cells['end']}) is not after the start")
    return times[0], times[1]
