"""Where the clip cache is, how large it is, and clearing it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from actiontk.data.cache_root import cache_root
from actiontk.errors import RunError
from actiontk.files import is_partial

ENTRY_SUFFIX = ".clip"
ADVICE = "Set ACTIONTK_CACHE to another folder, or to 'off'."

_ENTRY_NAME = re.compile(rf"([0-9a-f]{{30}})\{ENTRY_SUFFIX}")


class CacheFile(NamedTuple):
    """A file of the cache. ``key`` is in hexadecimal, or None for a partial file. ``used`` is a timestamp."""

    path: str
    key: str | None
    size: int
    used: float


def cache_folder() -> Path | None:
    """Return where clips are cached, or None if ``ACTIONTK_CACHE`` is ``off``."""
    root = cache_root()
    return root and root / "clips"


def cache_usage(folder: Path, clear: bool = False) -> tuple[int, int]:
    """Return the number of cached clips, and the bytes that they take. ``clear`` also deletes them."""
    files = cache_files(folder)
    if clear:
        try:
            for file in files:
                Path(file.path).unlink(missing_ok=True)
        except OSError as error:
            raise RunError(f"Cannot clear {error.filename}: {error.strerror}.") from error
    return sum(file.key is not None for file in files), sum(file.size for file in files)


def cache_files(folder: Path) -> list[CacheFile]:
    """List the entries, whole or partial, and nothing else that somebody keeps there."""
    try:
        shelves = [
            each for each in folder.glob("[0-9a-f][0-9a-f]") if each.is_dir() and not each.is_symlink()
        ]
        return [file for shelf in shelves for file in _files_on(shelf)]
    except OSError as error:
        raise RunError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _files_on(shelf: Path) -> Iterator[CacheFile]:
    for file in list(os.scandir(shelf)):
        entry = _ENTRY_NAME.fullmatch(file.name)
        if (entry or is_partial(Path(file))) and file.is_file(follow_symlinks=False):
            with suppress(FileNotFoundError):  # Another process has just deleted it.
                stat = file.stat()
                key = shelf.name + entry[1] if entry else None
                yield CacheFile(file.path, key, stat.st_size, stat.st_mtime)
