"""The clip cache: each clip decoded and prepared once, in a file of its own.

An entry is the clip's bytes, then its frame shape as JSON, then the sizes of both. Its name is a hash of
everything that decides its content, and it appears by an atomic rename. So it is never stale or partial,
and processes share the cache without locks.
"""

import json
import mmap
import os
import shutil
import struct
from collections.abc import Sequence
from pathlib import Path

from actiontk.console import size
from actiontk.data.clips import Clip
from actiontk.data.pipeline import Pipeline
from actiontk.data.sources import Source
from actiontk.errors import ActionTKError, DataError, RunError
from actiontk.files import atomic_write
from actiontk.loading.cache_folder import ENTRY_SUFFIX, cache_folder
from actiontk.loading.cache_key import KEY_BYTES, cache_keys

Shape = tuple[int, ...]
_SIZES = struct.Struct("<QQ")
_MAPPED_FROM = 2**18  # Bytes. A smaller entry is quicker to read whole.
_ADVICE = "Set ACTIONTK_CACHE to another folder, or to 'off'."


class ClipCache:
    """Sources after a pipeline's fixed steps, from the cache where it has them."""

    def __init__(self, sources: Sequence[Source], pipeline: Pipeline) -> None:
        self.sources = sources
        self.pipeline = pipeline
        self.folder = cache_folder()
        self._keys = cache_keys(sources, pipeline.once) if self.folder else b""
        # A worker that touched a source would copy the page of memory that it is in.
        self._types = [source.clip_type for source in sources]

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: int) -> Clip:
        entry = self._read(index)
        data = entry[0] if entry else memoryview(self.make(index)[0])
        return self._types[index].from_bytes(data)

    def cached_shape(self, index: int) -> Shape | None:
        """Return the frame shape of a clip that is in the cache, else None."""
        entry = self._read(index)
        return tuple(json.loads(bytes(entry[1]))) if entry else None

    def make(self, index: int) -> tuple[bytes, Shape]:
        """Read and prepare a clip, store it, and return its bytes and its frame shape."""
        source = self.sources[index]
        try:
            data = self.pipeline.prepare(source.read())
            clip = source.clip_type.from_bytes(memoryview(data))
            if len(clip) == 0:
                raise ValueError("it has no frames")
        except ActionTKError:
            raise
        except Exception as error:
            raise DataError(f"{source} cannot be read: {error}") from error
        if self.folder:
            shape = json.dumps(clip.frame_shape).encode()
            try:
                with atomic_write(Path(self._path(index)), durable=False) as file:
                    file.writelines([data, shape, _SIZES.pack(len(data), len(shape))])
            except RunError as error:
                if not isinstance(error.__cause__, FileNotFoundError):  # It was being cleared.
                    raise RunError(f"{error} {_ADVICE}") from error
        return data, clip.frame_shape

    def require_space(self, needed: float) -> None:
        """Refuse to fill the disk."""
        if self.folder and needed > (free := shutil.disk_usage(self.folder).free):
            sizes = f"about {size(needed)} in {self.folder}, which has {size(free)} free"
            raise RunError(f"The clip cache needs {sizes}. {_ADVICE}")

    def _path(self, index: int) -> str:
        name = self._keys[KEY_BYTES * index : KEY_BYTES * (index + 1)].hex()
        return f"{self.folder}/{name[:2]}/{name[2:]}{ENTRY_SUFFIX}"

    def _read(self, index: int) -> tuple[memoryview, memoryview] | None:
        if self.folder is None:
            return None
        try:
            with open(self._path(index), "rb", buffering=0) as file:
                length = os.fstat(file.fileno()).st_size
                mapped = length >= _MAPPED_FROM
                entry = memoryview(
                    mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mapped else file.read(length)
                )
            data, shape = _SIZES.unpack(entry[-_SIZES.size :])
        except (OSError, ValueError, struct.error):
            return None
        whole = data + shape + _SIZES.size == len(entry)  # A power cut can leave less.
        return (entry[:data], entry[data : data + shape]) if whole else None
