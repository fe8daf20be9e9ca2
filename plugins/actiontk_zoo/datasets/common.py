"""What the readers of downloaded data sets share."""

import filecmp
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from actiontk import ActionDataset, DataError, Layout, Record, Skeleton, Splits, Video
from actiontk.utils import is_visible, some

VIDEO_SUFFIX = r"\.(?:avi|mp4|mkv|mov|webm)"
_BLANK_FRAMES = 4


class DownloadedDataset(ActionDataset):
    """A data set that the user has unpacked somewhere below ``root``. Nothing is written there."""

    homepage: ClassVar[str]

    def __init__(self, root: str) -> None:
        self.root = Path(root).expanduser()

    def find(self, **patterns: str) -> dict[str, dict[str, Path]]:
        """Find files at any depth whose whole name fits a pattern, in any letter case.

        Returns, for each pattern, the paths by the pattern's first group in lower case.
        """
        compiled = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in patterns.items()}
        found: dict[str, dict[str, Path]] = {name: {} for name in patterns}
        for folder, filename in ((folder, name) for folder, _, names in walk(self.root) for name in names):
            for name, pattern in compiled.items():
                if match := pattern.fullmatch(filename):
                    path = folder / filename
                    other = found[name].setdefault(match[1].lower(), path)
                    if other != path and not filecmp.cmp(other, path, shallow=False):
                        raise DataError(
                            f"{other} and {path} are different files for one item. Move one away."
                        )
        return found

    def not_found(self, what: str) -> DataError:
        """Return the error that says what was looked for, where, and where to obtain it."""
        where = (
            f"in {self.root} or below it" if self.root.is_dir() else f"in {self.root}, which is not a folder"
        )
        return DataError(
            f"{type(self).__name__} found no {what} {where}.\n"
            f"Download the data from {self.homepage}, unpack it, and pass its folder as --data-root."
        )

    def require_files(self, what: str, needed: Collection[str], found: Mapping[str, Path]) -> None:
        """Refuse to go on with only some of the clips."""
        if not found:
            raise self.not_found(what)
        if lacking := sorted(name for name in needed if name.lower() not in found):
            raise self.not_found(f"{what} for {len(lacking):,} of {len(needed):,} clips ({some(lacking)})")


def divide(
    classes: Sequence[str], records: Sequence[tuple[str, Record]], standard: Mapping[str, int]
) -> Splits:
    """Sort records into their named splits, with a note if the sizes are not the ``standard`` ones."""
    parts = {
        name: [record for split, record in records if split == name] for name in ("train", "val", "test")
    }
    splits = Splits(classes, parts["train"], parts["val"], parts["test"])
    if all(len(parts[name]) == size for name, size in standard.items()):
        return splits
    sizes = " / ".join(f"{size:,} {name}" for name, size in standard.items())
    return replace(
        splits, notes=[f"The standard protocol has {sizes} clips, so results are not comparable with it."]
    )


def read_text(path: Path) -> str:
    """Return a text file's content, with plain newlines."""
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error


def read_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield a text file's lines that are not blank, each after its place for a message."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield f"{path}, line {number}", line.strip()


def blank_video(height: int, width: int) -> Video:
    """Return a black clip, for a dry run."""
    return Video([np.zeros((height, width, 3), np.uint8)] * _BLANK_FRAMES)


def blank_skeleton(layout: Layout, bodies: int = 1, coordinates: int = 3) -> Skeleton:
    """Return a motionless clip, for a dry run."""
    return Skeleton(np.ones((_BLANK_FRAMES, bodies, len(layout), coordinates), np.float32), layout)


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Yield each visible folder, its subfolders, which the caller may prune, and its files.

    Links to folders are followed, except in a circle. A folder that cannot be listed is an error.
    """

    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise DataError(f"{error.filename} cannot be listed: {error.strerror}.") from error

    for name, subfolders, files in os.walk(root, onerror=fail, followlinks=True):
        folder = Path(name)
        if folder != root and folder.is_symlink() and folder.resolve() in map(Path.resolve, folder.parents):
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if is_visible(name) and name != "lost+found")
        yield folder, subfolders, sorted(filter(is_visible, files))
