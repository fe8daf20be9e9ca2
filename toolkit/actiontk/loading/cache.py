"""The clip cache: each clip decoded and put through a pipeline's fixed steps once."""

from collections.abc import Sequence

from actiontk.data.clip_info import ClipInfo
from actiontk.data.clips import Clip
from actiontk.data.pipeline import Pipeline
from actiontk.data.sources import Source
from actiontk.errors import ActionTKError, DataError
from actiontk.loading.cache_folder import cache_folder
from actiontk.loading.cache_key import KEY_BYTES, cache_keys
from actiontk.loading.cache_store import CacheStore


class ClipCache:
    """Sources after a pipeline's fixed steps, from the cache where it has them."""

    def __init__(self, sources: Sequence[Source], pipeline: Pipeline) -> None:
        self.sources = sources
        self.pipeline = pipeline
        self.store = CacheStore(cache_folder())
        self._keys = cache_keys(sources, pipeline.once) if self.store.folder else b""
        # A worker that touched a source would copy the page of memory that it is in.
        self._types = [source.clip_type for source in sources]

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: int) -> Clip:
        entry = self.store.get(self._key(index))
        data = entry.data if entry else memoryview(self.make(index)[0])
        return self._types[index].from_bytes(data)

    def cached_info(self, index: int) -> ClipInfo | None:
        """Describe a clip that is in the cache; otherwise return None."""
        entry = self.store.get(self._key(index))
        return entry.info if entry else None

    def make(self, index: int) -> tuple[bytes, ClipInfo]:
        """Read and prepare a clip, store it, and return its bytes and its description."""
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
        info = ClipInfo.of(clip)
        self.store.put(self._key(index), data, info)
        return data, info

    def _key(self, index: int) -> bytes:
        return self._keys[KEY_BYTES * index : KEY_BYTES * (index + 1)]
