"""The clip cache: each clip decoded and put through a pipeline's fixed steps once."""

from collections.abc import Iterable, Sequence

from actiontk.data.clips import Clip
from actiontk.data.pipeline import Pipeline
from actiontk.data.sources import Source
from actiontk.errors import ActionTKError, DataError
from actiontk.loading.cache_folder import cache_folder
from actiontk.loading.cache_key import KEY_BYTES, cache_keys
from actiontk.loading.cache_lease import Lease
from actiontk.loading.cache_store import CacheEntry, CacheStore


class ClipCache:
    """Sources after a pipeline's fixed steps, from the cache where it has them.

    For as long as this object lives, no process evicts its entries. ``store`` is the clip cache's by default.
    """

    def __init__(
        self, sources: Sequence[Source], pipeline: Pipeline, store: CacheStore | None = None
    ) -> None:
        self.sources = sources
        self.pipeline = pipeline
        self.store = store or CacheStore(cache_folder())
        self._keys = cache_keys(sources, pipeline.once) if self.store.folder else b""
        self._lease = Lease(self.store.folder)
        self._lease.add(self._keys)
        # A worker that touched a source would copy the page of memory that it is in.
        self._types = [source.clip_type for source in sources]

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: int) -> Clip:
        entry = self.cached(index) or self.make(index)
        return self._types[index].from_bytes(entry.data)

    def cached(self, index: int) -> CacheEntry | None:
        """Return a clip's entry if the cache has it."""
        return self.store.get(self._key(index))

    def make(self, index: int) -> CacheEntry:
        """Read and prepare a clip, and store it."""
        source = self.sources[index]
        try:
            return self.store.make(self._key(index), source, lambda: self.pipeline.prepare(source.read()))
        except ActionTKError:
            raise
        except Exception as error:
            raise DataError(f"{source} cannot be read: {error}") from error

    def keep(self, index: int, inputs: Iterable[str]) -> None:
        """Mark a clip's entry as just used, with the extractors' results behind it. Lease those too."""
        input_keys = [bytes.fromhex(key) for key in inputs]
        if input_keys:
            self._lease.add(b"".join(input_keys))
        self.store.mark_used([self._key(index), *input_keys])

    def _key(self, index: int) -> bytes:
        return self._keys[KEY_BYTES * index : KEY_BYTES * (index + 1)]
