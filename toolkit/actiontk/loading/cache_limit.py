"""The cache's size limit. The entries that were used longest ago are evicted first."""

import os
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from actiontk.console import logger, size
from actiontk.errors import ConfigError, RunError
from actiontk.loading.cache_folder import ADVICE, CacheFile, cache_files, cache_folder
from actiontk.loading.cache_lease import leased_keys

_DEFAULT_BYTES = 100e9
_DEFAULT_SHARE_OF_DISK = 0.25
_LONGEST_WRITE = 3600  # Seconds. An older partial file was left by a process that was killed.


def cache_limit(folder: Path) -> float:
    """Return the bytes that the cache may hold: ``ACTIONTK_CACHE_LIMIT``, or a share of the disk."""
    setting = os.environ.get("ACTIONTK_CACHE_LIMIT", "").strip()
    if not setting:
        existing = next(each for each in (folder, *folder.parents) if each.exists())
        return min(_DEFAULT_BYTES, _DEFAULT_SHARE_OF_DISK * shutil.disk_usage(existing).total)
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([KMGT])(I?)B?", setting.upper())
    if not found:
        raise ConfigError(f"ACTIONTK_CACHE_LIMIT must be a size with a unit, such as 50GB, not {setting!r}.")
    number, unit, binary = found.groups()
    return float(number) * (1024.0 if binary else 1000.0) ** ("KMGT".index(unit) + 1)


def trim_cache() -> None:
    """Bring the cache down to its limit. Call this once a job has leased all that it needs."""
    folder = cache_folder()
    if folder is None:
        return
    limit = cache_limit(folder)
    files = cache_files(folder)
    total = sum(file.size for file in files)
    if total > limit:
        total -= _evict(_evictable(folder, files), total - limit)
    if total > limit:
        logger.info(
            f"The cache holds {size(total)}, above its limit of {size(limit)}, since running jobs need all of"
            " it. Raise ACTIONTK_CACHE_LIMIT to keep these clips for later runs."
        )


def require_space(folder: Path, needed: float) -> None:
    """Evict old entries if that makes room on the disk for ``needed`` more bytes. Otherwise refuse."""
    free = shutil.disk_usage(folder).free
    if needed <= free:
        return
    evictable = _evictable(folder, cache_files(folder))
    if needed > free + sum(file.size for file in evictable):
        sizes = f"about {size(needed)} in {folder}, which has {size(free)} free"
        raise RunError(f"The clip cache needs {sizes}. {ADVICE}")
    _evict(evictable, needed - free)


def _evictable(folder: Path, files: Sequence[CacheFile]) -> list[CacheFile]:
    """Return the files that no running job needs or is writing, oldest first."""
    leased, recently = leased_keys(folder), time.time() - _LONGEST_WRITE
    unused = [file for file in files if (file.key not in leased if file.key else file.used < recently)]
    return sorted(unused, key=lambda file: file.used)


def _evict(files: Sequence[CacheFile], excess: float) -> int:
    """Delete files in order until ``excess`` bytes are freed. Return the bytes freed."""
    freed = 0
    for file in files:
        if freed >= excess:
            break
        with suppress(OSError):  # It may be another user's, or on a disk that we can only read.
            Path(file.path).unlink(missing_ok=True)
            freed += file.size
    return freed
