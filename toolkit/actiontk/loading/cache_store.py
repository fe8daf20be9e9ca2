"""The files of the cache, which holds prepared clips and extractors' results.

An entry is a clip's bytes, then its ``EntryHeader`` as JSON, then the sizes of both. Its name is a hash of
everything that decides its content, and it appears by an atomic rename. So it is never stale or partial,
and processes share the cache without locks.
"""

import json
import mmap
import os
import struct
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from actiontk.console import logger
from actiontk.data.clip_info import ClipInfo
from actiontk.data.clips import Clip
from actiontk.data.sources import Source
from actiontk.errors import RunError
from actiontk.files import atomic_write
from actiontk.loading.cache_folder import ADVICE, ENTRY_SUFFIX
from actiontk.loading.cache_trace import trace_input, tracing

_SIZES = struct.Struct("<QQ")
_MAPPED_FROM = 2**18  # Bytes. A smaller entry is quicker to read whole.


class EntryHeader(NamedTuple):
    """What is known about a stored clip without decoding it.

    Attributes:
        info: Its size, length and rate.
        source: The name of the source that it was read from.
        notes: The warnings that were logged while it was read.
        inputs: The keys, in hexadecimal, of the entries that it was made from.
    """

    info: ClipInfo
    source: str
    notes: list[str]
    inputs: list[str]

    def notes_about(self, source: Source) -> list[str]:
        """Return the notes with this source's name in them. The entry may have been made from a copy."""
        if not self.notes:
            return []
        old, new = self.source.split(" "), str(source).split(" ")
        while len(old) > 1 and len(new) > 1 and old[-1] == new[-1]:  # Such as a segment's times.
            del old[-1], new[-1]
        return [note.replace(" ".join(old), " ".join(new)) for note in self.notes]


class CacheEntry(NamedTuple):
    """A stored clip. ``data`` is what its ``to_bytes`` wrote."""

    data: memoryview
    header_json: memoryview

    @property
    def header(self) -> EntryHeader:
        """The header, which loaders never need to parse."""
        (shape, *info), *rest = json.loads(bytes(self.header_json))
        return EntryHeader(ClipInfo(tuple(shape), *info), *rest)


@dataclass(frozen=True)
class CacheStore:
    """Entries by key, in ``folder``. Without a folder, nothing is stored."""

    folder: Path | None

    def fetch(self, key: bytes, source: Source, compute: Callable[[], bytes]) -> Clip:
        """Return a source's clip, which is computed and stored if need be, and log the notes about it."""
        entry = self.get(key) or self.make(key, source, compute)
        header = entry.header
        for note in header.notes_about(source):
            logger.warning(note)
        trace_input(key.hex(), *header.inputs)
        return source.clip_type.from_bytes(entry.data)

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
            data_size, header_size = _SIZES.unpack(content[-_SIZES.size :])
        except (OSError, ValueError, struct.error):
            return None
        if data_size + header_size + _SIZES.size != len(content):  # A power cut can leave less.
            return None
        return CacheEntry(content[:data_size], content[data_size : -_SIZES.size])

    def make(self, key: bytes, source: Source, compute: Callable[[], bytes]) -> CacheEntry:
        """Compute and store the bytes of a source's clip. Warnings go into the entry, and are not shown."""
        with tracing() as trace:
            data = compute()
        clip = source.clip_type.from_bytes(memoryview(data))
        if len(clip) == 0:
            raise ValueError("it has no frames")
        header = EntryHeader(ClipInfo.of(clip), str(source), list(trace.notes), list(trace.inputs))
        header_json = json.dumps(header).encode()
        self._write(key, data, header_json)
        return CacheEntry(memoryview(data), memoryview(header_json))

    def mark_used(self, keys: Iterable[bytes]) -> None:
        """Date these entries to now, so that they are the last to be evicted."""
        if self.folder is None:
            return
        for key in keys:
            with suppress(OSError):  # It may be absent, or in a cache that we can only read.
                os.utime(self._path(key))

    def _write(self, key: bytes, data: bytes, header_json: bytes) -> None:
        if self.folder is None:
            return
        try:
            with atomic_write(Path(self._path(key)), durable=False) as file:
                file.writelines([data, header_json, _SIZES.pack(len(data), len(header_json))])
        except RunError as error:
            if not isinstance(error.__cause__, FileNotFoundError):  # The cache was cleared meanwhile.
                raise RunError(f"{error} {ADVICE}") from error

    def _path(self, key: bytes) -> str:
        name = key.hex()
        return f"{self.folder}/{name[:2]}/{name[2:]}{ENTRY_SUFFIX}"
