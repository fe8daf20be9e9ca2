"""Running extractors: each result is computed once, and cached apart from any pipeline."""

import copy
import functools
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from actiontk.data.clips import Clip
from actiontk.data.extractor import Extractor
from actiontk.data.sources import Source
from actiontk.errors import PluginError
from actiontk.files import file_digest
from actiontk.loading.cache_folder import cache_folder
from actiontk.loading.cache_key import cache_key, describe
from actiontk.loading.cache_store import CacheStore


class Extraction:
    """An extractor on a device, with those that it needs. Its model is loaded when a clip first needs it.

    With ``folder``, the model is loaded from the files that ``export`` wrote there.
    """

    def __init__(self, extractor: Extractor, device: str = "cpu", folder: Path | None = None) -> None:
        self.extractor = extractor
        self.device = device
        self.folder = folder
        self.needs = [
            Extraction(needed, device, folder and folder / f"needs_{number}")
            for number, needed in enumerate(extractor.needs)
        ]
        self._loaded: Extractor | None = None
        # Equal settings give equal results, so streams can share them.
        self.settings: str = " ".join([describe(extractor), *(needed.settings for needed in self.needs)])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": None}  # Another process loads the model for itself.

    @functools.cached_property
    def weights(self) -> list[str]:
        """The hashes of the model's files, and of those that it needs. This may download them."""
        own = [file_digest(path) for path in self.extractor.weights()]
        return own + [digest for needed in self.needs for digest in needed.weights]

    @property
    def loaded(self) -> Extractor:
        """The extractor, ready for clips."""
        if self._loaded is None:
            extractor = copy.copy(self.extractor)
            if self.folder:
                extractor.load_exported(self.folder)
            else:
                extractor.load(self.device)
            self._loaded = extractor
        return self._loaded

    def with_needs(self) -> list["Extraction"]:
        """Return every extraction that this one needs, directly or not, and then itself."""
        return [*(each for needed in self.needs for each in needed.with_needs()), self]

    def export(self, folder: Path) -> None:
        """Write the model's files, and those of the extractors that it needs."""
        folder.mkdir(parents=True)
        self.loaded.export(folder)
        for number, needed in enumerate(self.needs):
            needed.export(folder / f"needs_{number}")

    def run(self, clip: Clip, *needed: Clip) -> bytes:
        """Extract from a clip, given the results of ``needs``. Return what the cache stores."""
        result = self.loaded(clip, *needed)
        if not isinstance(result, self.extractor.produces):
            name, kind = type(self.extractor).__name__, self.extractor.produces.kind
            raise PluginError(f"{name} must return a {kind} clip, not {type(result).__name__}.")
        return result.to_bytes()

    def apply(self, clip: Clip, results: dict[str, Clip]) -> Clip:
        """Extract without the cache. ``results`` keeps this clip's results, so none is computed twice."""
        if self.settings not in results:
            data = self.run(clip, *(needed.apply(clip, results) for needed in self.needs))
            results[self.settings] = self.extractor.produces.from_bytes(memoryview(data))
        return results[self.settings]


@dataclass(frozen=True)
class ExtractedSource(Source):
    """What an extractor makes of another source's clip."""

    source: Source
    extraction: Extraction
    store: CacheStore

    def __str__(self) -> str:
        return str(self.source)

    @property
    def clip_type(self) -> type[Clip]:  # type: ignore[override]
        """The type of clip that the extractor produces."""
        return self.extraction.extractor.produces

    def fingerprint(self) -> str:
        """Identify the clip, the extractor's code and options, and its weights."""
        return self._key().hex()

    def read(self) -> Clip:
        """Return the cached result, or compute and cache it."""
        return self.store.fetch(self._key(), self, self._extract)

    def _extract(self) -> bytes:
        needed = [ExtractedSource(self.source, each, self.store).read() for each in self.extraction.needs]
        return self.extraction.run(self.source.read(), *needed)

    def _key(self) -> bytes:
        return cache_key(self.source, f"{self.extraction.settings} {self.extraction.weights}")


def extraction_store() -> CacheStore:
    """Return where results are kept. With the cache off that is a temporary folder, so no epoch extracts."""
    return CacheStore(cache_folder() or Path(_temporary_folder().name))


@functools.cache
def _temporary_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="actiontk-")
