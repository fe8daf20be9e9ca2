"""Hashes of what files contain, remembered so that each file is read once."""

import errno
import functools
import hashlib
import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from actiontk.data.cache_root import cache_root
from actiontk.files import file_digest, is_visible, natural_key

_DIGITS = 32
_SETTLED_NANOSECONDS = 2 * 10**9  # The coarsest step of a file system's clock.
_MAX_SHARD_BYTES = 2**18  # With 256 shards, that is a million hashes.


def content_hash(path: Path) -> str:
    """Hash all that a file holds, or all the visible files in a folder, in the order of their names.

    The names themselves do not count. A hash is remembered in the cache folder for as long as the files'
    inodes, sizes and times stay the same.

    Raises:
        OSError: A file cannot be read.
    """
    files = files_in(path) if path.is_dir() else [path]
    stats = [file.stat() for file in files]
    if not files or not all(stat.S_ISREG(each.st_mode) for each in stats):  # A pipe might never end.
        raise OSError(errno.EINVAL, "Not a file or a folder of files", str(path))
    states = [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in stats]
    key = short_hash(f"{path.absolute()} {states}")
    shard = _shard(cache_root(), key[:2])
    if key in shard.hashes:
        return shard.hashes[key]
    changed = max(each.st_ctime_ns for each in stats)
    # A file that has only just been written could change again without a change in its times.
    settled = abs(time.time_ns() - changed) > _SETTLED_NANOSECONDS
    value = short_hash(" ".join(file_digest(file) for file in files))
    if settled:
        shard.add(key, value)
    return value


def files_in(folder: Path) -> list[Path]:
    """List the visible files in and below a folder, with ``2.jpg`` before ``10.jpg``."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if is_visible(entry.name)]
    files = []
    for entry in sorted(entries, key=lambda entry: (natural_key(entry.name), entry.name)):
        if entry.is_file():
            files.append(Path(entry.path))
        elif entry.is_dir(follow_symlinks=False):
            files += files_in(Path(entry.path))
    return files


def short_hash(text: str) -> str:
    """Hash text to 32 hexadecimal digits."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:_DIGITS]


class _Shard:
    """A file with a key and a hash on each line. Processes only append to it, so they need no lock."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.hashes: dict[str, str] = {}
        if path is None:
            return
        with suppress(OSError):
            if path.stat().st_size > _MAX_SHARD_BYTES:
                path.unlink()
            for line in path.read_text("ascii", errors="replace").splitlines():
                key, _, value = line.partition(" ")
                if len(key) == len(value) == _DIGITS and value.isalnum():
                    self.hashes[key] = value

    def add(self, key: str, value: str) -> None:
        self.hashes[key] = value
        if self.path is None:
            return
        with suppress(OSError):  # With a full or read-only cache, the next process hashes the file again.
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="ascii") as file:
                file.write(f"{key} {value}\n")


@functools.lru_cache(maxsize=256)
def _shard(root: Path | None, prefix: str) -> _Shard:
    return _Shard(root / "hashes" / f"{prefix}.txt" if root else None)
