"""Write a bundle."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import torch

from actiontk.apis.export.network import export_network, without_paths
from actiontk.errors import RunError
from actiontk.files import PathLike, require_new
from actiontk.inference.bundle import FORMAT_VERSION, Bundle
from actiontk.inference.run_predictor import load_run
from actiontk.runs.model_meta import ModelMeta
from actiontk.runs.run import Run

# The rest of a config is about training, and may name folders of this machine.
_KEPT_KEYS = ("task", "extractor", "test_pipeline", "model")
_KEPT_DATASET_KEYS = (
    "type",
    "people",
    "coordinates",
    "crop_to_people",
    "video",
)  # Format version 1 needs them.


def write_bundle(run: Run, path: Path, int8: bool, data_root: PathLike | None) -> None:
    """Write everything in a temporary folder, and rename that once it is complete."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".actiontk-", dir=path.parent) as temporary:
            bundle = Bundle(Path(temporary, "bundle"))
            bundle.path.mkdir()
            if int8:
                from actiontk.apis.export.int8 import Quantiser  # Only here, since it is slow to import.

                quantiser = Quantiser(run, data_root)  # It refuses missing data before the slow part.
            _write_files(run, bundle)
            if int8:
                quantiser.quantise(bundle)
            require_new(path)
            shutil.move(bundle.path, path)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}.") from error


def _write_files(run: Run, bundle: Bundle) -> None:
    predictor = load_run(run, torch.device("cpu"))
    extractors: list[str] = []
    streams = []
    for number, (name, stream) in enumerate(predictor.streams.items()):
        bundle.network(number).write_bytes(export_network(run.checkpoints[name], embedding=True))
        entry = _for_prediction(stream.meta).to_plain() | {"kind": stream.network.kind}
        if stream.extraction:
            if stream.origin not in extractors:
                stream.extraction.export(bundle.extractor(len(extractors)))
                extractors.append(stream.origin)
            entry["extractor"] = extractors.index(stream.origin)
        streams.append(entry)
    if predictor.known_clips:
        predictor.known_clips.save(bundle.known_clips)
    manifest = {"format_version": FORMAT_VERSION, "streams": streams, "fusion": run.stored_fusion()}
    bundle.manifest.write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")


def _for_prediction(meta: ModelMeta) -> ModelMeta:
    config = {key: meta.config[key] for key in _KEPT_KEYS if key in meta.config}
    dataset = {key: value for key, value in meta.config["dataset"].items() if key in _KEPT_DATASET_KEYS}
    return replace(meta, config=without_paths(config) | {"dataset": dataset})
