"""The clip cache: each clip decoded and prepared once, in a file of its own.

An entry is the clip's bytes, then its frame shape as JSON, then the sizes of both. Its name is a hash of
everything that decides its content, and it appears by an atomic rename. So it is never stale or partial,
and processes share the cache without locks.
"""

import functools
import hashlib
import json
import mmap
import os
import shutil
import struct
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from actiontk.data import frames, video
from actiontk.data.clips import Clip
from actiontk.data.pipeline import Pipeline
from actiontk.data.sources import Source
from actiontk.errors import ActionTKError, DataError, RunError
from actiontk.files import atomic_write

Shape = tuple[int, ...]
_SIZES = struct.Struct("<QQ")
_ADVICE = "Set ACTIONTK_CACHE to another folder, or to 'off'."


def cache_folder() -> Path | None:
    """Return where clips are cached, or None if ``ACTIONTK_CACHE`` is ``off``."""
    setting = os.environ.get("ACTIONTK_CACHE", "")
    if setting.lower() == "off":
        return None
    return (Path(setting).expanduser() if setting else platformdirs.user_cache_path("actiontk")) / "clips"


class PreparedClips:
    """Sources after a pipeline's fixed steps, from the cache where it has them."""

    def __init__(self, sources: Sequence[Source], pipeline: Pipeline) -> None:
        self.sources = sources
        self.pipeline = pipeline
        self.folder = cache_folder()
        steps = " ".join(f"{_code_digest(type(step))} {vars(step)}" for step in pipeline.once)
        # One array, not many strings, whose reference counts would make each worker copy them.
        self._keys = b"".join(_key(source, steps) for source in sources)

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: int) -> Clip:
        entry = self._read(index)
        data = entry[0] if entry else memoryview(self.make(index)[0])
        return self.sources[index].clip_type.from_bytes(data)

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
                raise RunError(f"{error} {_ADVICE}") from error
        return data, clip.frame_shape

    def require_space(self, needed: float) -> None:
        """Refuse to fill the disk."""
        if self.folder and needed > (free := shutil.disk_usage(self.folder).free):
            sizes = f"about {needed / 1e9:.1f} GB in {self.folder}, which has {free / 1e9:.1f} GB free"
            raise RunError(f"The clip cache needs {sizes}. {_ADVICE}")

    def _path(self, index: int) -> str:
        name = self._keys[16 * index : 16 * (index + 1)].hex()
        return f"{self.folder}/{name[:2]}/{name[2:]}"

    def _read(self, index: int) -> tuple[memoryview, memoryview] | None:
        if self.folder is None:
            return None
        try:
            with open(self._path(index), "rb", buffering=0) as file:
                entry = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            data, shape = _SIZES.unpack(entry[-_SIZES.size :])
        except (OSError, ValueError, struct.error):
            return None
        whole = data + shape + _SIZES.size == len(entry)  # A power cut can leave less.
        return (entry[:data], entry[data : data + shape]) if whole else None


def _key(source: Source, steps: str) -> bytes:
    try:
        fingerprint = source.fingerprint()
    except OSError:
        fingerprint = uuid.uuid4().hex  # Reading it will report the cause, along with all other problems.
    text = f"{_code_digest(type(source))} {_code_digest(source.clip_type)} {fingerprint} {steps}"
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=16).digest()


@functools.cache
def _code_digest(cls: type) -> str:
    """Hash the code behind a class, so that editing a reader or a transform renews its entries."""
    digest = hashlib.blake2b(cls.__qualname__.encode(), digest_size=8)
    modules = [sys.modules.get(parent.__module__) for parent in cls.__mro__[:-1]]
    for module in [*modules, frames, video]:
        file = Path(getattr(module, "__file__", None) or "")
        digest.update(file.read_bytes() if file.is_file() else uuid.uuid4().bytes)  # A notebook has no file.
    return digest.hexdigest()
