"""Leases: the lists of cache entries that running jobs need, and that must not be evicted.

A lease is a file of keys. Its job holds a lock, which the system releases even if the job is killed.
"""

import os
import uuid
import weakref
from contextlib import suppress
from pathlib import Path

import filelock

from actiontk.loading.cache_key import KEY_BYTES

_SUFFIX = ".lease"


class Lease:
    """Protects entries of the cache in ``folder`` for as long as this object lives in this process."""

    def __init__(self, folder: Path | None) -> None:
        self._path: Path | None = None
        if folder is None:
            return
        path = _lease_folder(folder) / f"{uuid.uuid4().hex}{_SUFFIX}"
        # Where the disk cannot lock, an entry may be evicted, and is then made again.
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            weakref.finalize(self, _release, path, _acquire(path), os.getpid())
            self._path = path

    def add(self, keys: bytes) -> None:
        """Protect more entries, whose keys are given end to end."""
        if self._path is not None:
            with suppress(OSError), self._path.open("ab") as file:
                file.write(keys)


def leased_keys(folder: Path) -> set[str]:
    """Return the keys that running jobs need, in hexadecimal. Delete the leases of jobs that have died."""
    keys: set[str] = set()
    for path in _lease_folder(folder).glob(f"*{_SUFFIX}"):
        try:
            _release(path, _acquire(path), os.getpid())
        except OSError:  # The lock is taken, or is another user's.
            with suppress(OSError):
                keys.update(path.read_bytes().hex(" ", -KEY_BYTES).split())
    return keys


def _lease_folder(folder: Path) -> Path:
    return folder.with_name("leases")


def _acquire(path: Path) -> filelock.BaseFileLock:
    lock = filelock.FileLock(path.with_suffix(".lock"), thread_local=False)
    lock.acquire(blocking=False)
    return lock


def _release(path: Path, lock: filelock.BaseFileLock, owner: int) -> None:
    if os.getpid() != owner:  # A forked worker has a copy of the lease.
        return
    with suppress(OSError):
        lock.release()
        path.unlink(missing_ok=True)
        path.with_suffix(".lock").unlink(missing_ok=True)
