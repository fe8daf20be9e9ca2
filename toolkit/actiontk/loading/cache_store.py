"""The files of the cache, which holds prepared clips and extractors' results.

An entry is a clip's bytes, then its ``ClipInfo`` as JSON, then the sizes of both. Its name is a hash of
everything that decides its content, and it appears by an atomic rename. So it is never stale or partial,
and processes share the cache without locks.
"""

import json
import mmap
import os
import shutil
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from actiontk.console import size
from actiontk.data.clip_info import ClipInfo
from actiontk.errors import RunError
from actiontk.files import atomic_write
from actiontk.loading.cache_folder import ENTRY_SUFFIX

_SIZES = struct.Struct("<QQ")
_MAPPED_FROM = 2**18  # Bytes. A smaller entry is quicker to read whole.
_ADVICE = "Set ACTIONTK_CACHE to another folder, or to 'off'."


class CacheEntry(NamedTuple):
    """A stored clip. ``data`` is what its ``to_bytes`` wrote."""

    data: memoryview
    info_json: memoryview

    @property
    def info(self) -> ClipInfo:
        """What is known about the clip without decoding it."""
        shape, *rest = json.loads(bytes(self.info_json))
        return ClipInfo(tuple(shape), *rest)


@dataclass(frozen=True)
class CacheStore:
    """Entries by key, in ``folder``. Without a folder, nothing is stored."""

    folder: Path | None

    def get(self, key: bytes) -> CacheEntry | None:
        """Return an entry, or None if it is absent or incomplete."""
        if self.folder is None:
            return None
        try:
            with open(self._path(key), "rb", buffering=0) as file:
                length = os.fstat(file.fileno()).st_size
                if length >= _MAPPED_FROM:
                    content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
                else:
                    content = memoryview(file.read(length))
            data_size, info_size = _SIZES.unpack(content[-_SIZES.size :])
        except (OSError, ValueError, struct.error):
            return None
        if data_size + info_size + _SIZES.size != len(content):  # A power cut can leave less.
            return None
        return CacheEntry(content[:data_size], content[data_size : -_SIZES.size])

    def put(self, key: bytes, data: bytes, info: ClipInfo) -> None:
        """Store a clip."""
        if self.folder is None:
            return
        info_json = json.dumps(info).encode()
        try:
            with atomic_write(Path(self._path(key)), durable=False) as file:
                file.writelines([data, info_json, _SIZES.pack(len(data), len(info_json))])
        except RunError as error:
            if not isinstance(error.__cause__, FileNotFoundError):  # The cache was cleared meanwhile.
                raise RunError(f"{error} {_ADVICE}") from error

    def require_space(self, needed: float) -> None:
        """Refuse to fill the disk."""
        if self.folder is None:
            return
        free = shutil.disk_usage(self.folder).free
        if needed > free:
            sizes = f"about {size(needed)} in {self.folder}, which has {size(free)} free"
            raise RunError(f"The clip cache needs {sizes}. {_ADVICE}")

    def _path(self, key: bytes) -> str:
        name = key.hex()
        return f"{self.folder}/{name[:2]}/{name[2:]}{ENTRY_SUFFIX}"
