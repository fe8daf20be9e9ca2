"""A bundle: a folder with all that a model needs to run on ONNX Runtime, and nothing executable."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from actiontk.config.stream_parts import build_extractor
from actiontk.errors import ConfigError, DataError, suggest
from actiontk.evaluation.novelty import KnownClips
from actiontk.evaluation.stored_fusion import restore_fusion
from actiontk.inference.network import OnnxNetwork
from actiontk.inference.predictor import Predictor
from actiontk.inference.stream import Stream
from actiontk.loading.extraction import Extraction
from actiontk.runs.model_meta import ModelMeta

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Bundle:
    """A bundle's folder."""

    path: Path

    @property
    def manifest(self) -> Path:
        """The JSON file with the format version, each stream's description and the fusion."""
        return self.path / "bundle.json"

    @property
    def known_clips(self) -> Path:
        """The file from which unknown clips are told."""
        return self.path / "known.npz"

    def network(self, number: int) -> Path:
        """Return a stream's network. Streams are numbered, so that no text in the manifest is a path."""
        return self.path / f"network_{number:d}.onnx"

    def extractor(self, number: int) -> Path:
        """Return the folder of an extractor's files."""
        return self.path / f"extractor_{number:d}"

    def load(self, stream: str | None = None) -> Predictor:
        """Load every stream with their fusion, or one stream."""
        manifest = self._read_manifest()
        try:
            metas = [ModelMeta.from_plain(values) for values in manifest["streams"]]
            if stream and stream not in (names := [meta.stream for meta in metas]):
                raise ConfigError(f"{self.path} has no stream {stream!r}. {suggest(stream, names)}")
            streams = {
                meta.stream: self._stream(number, meta, manifest["streams"][number])
                for number, meta in enumerate(metas)
                if stream in (None, meta.stream)
            }
            fusion = restore_fusion(manifest["fusion"]) if manifest["fusion"] and not stream else None
            known_clips = KnownClips.load(self.known_clips)
            if known_clips and stream and len(metas) > 1:
                known_clips = known_clips.only(stream)
            return Predictor(streams, fusion, known_clips)
        except (KeyError, TypeError, ValueError, StopIteration) as error:
            raise DataError(f"{self.manifest} is not as actiontk wrote it: {error!r}.") from error

    def _stream(self, number: int, meta: ModelMeta, values: dict[str, Any]) -> Stream:
        extractor = build_extractor(meta.config)
        extraction = Extraction(extractor, folder=self.extractor(values["extractor"])) if extractor else None
        return Stream(meta, OnnxNetwork(self.network(number), values["kind"]), extraction)

    def _read_manifest(self) -> dict[str, Any]:
        try:
            manifest: dict[str, Any] = json.loads(self.manifest.read_bytes())
            version = int(manifest["format_version"])
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise DataError(f"{self.manifest} cannot be read: {error}.") from error
        if version > FORMAT_VERSION:
            raise DataError(
                f"{self.path} was written by a newer actiontk (format {version}); upgrade to read it."
            )
        return manifest
