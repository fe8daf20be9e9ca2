"""Quantising a bundle's networks and extractors to 8 bits, where that costs little accuracy."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from actiontk.apis.stream_data import list_splits, require_clips
from actiontk.config.experiment import flag_options
from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger, progress
from actiontk.data.dataset import Record
from actiontk.errors import ActionTKError
from actiontk.files import PathLike
from actiontk.inference.bundle import Bundle
from actiontk.inference.predictor import Predictor
from actiontk.loading.follower import Results
from actiontk.onnx.quantisation import quantise_file
from actiontk.runs.run import Run
from actiontk.runs.work_dir import WorkDir

_CLIPS = 100  # On which accuracy is measured.
_CALIBRATION_CLIPS = 32
_MOST_LOST = 0.01
_SMALLEST_BYTES = 200_000  # A smaller network gains nothing.


class Accuracy(NamedTuple):
    """Top-1, and the mean probability of the true class, which still moves where every clip is right."""

    top1: float
    true_probability: float


class Quantiser:
    """Tries each ONNX file of a bundle in 8 bits, on validation clips or else on training clips."""

    def __init__(self, run: Run, data_root: PathLike | None) -> None:
        experiment = run.with_options(flag_options(None, data_root)).experiment
        specs = {name: StreamSpec(config) for name, config in experiment.streams.items()}
        name, splits = next(iter(list_splits(specs).items()))
        require_clips(specs[name], splits, "train")
        self._classes = splits.classes
        bad = set(WorkDir(run.checkpoints[name].path.parent.parent).read_state().get("bad_clips", []))
        train, val = ([own for own in side if own.id not in bad] for side in (splits.train, splits.val))
        self._calibration = _spread(train, _CALIBRATION_CLIPS)
        self._records = _spread(val or train, _CLIPS)
        self._split = "validation" if splits.val else "training"
        self._extracted: dict[
            str, Results
        ] = {}  # By clip. Only the results of a changed extractor are renewed.

    def quantise(self, bundle: Bundle) -> None:
        """Replace each file by its 8-bit form, unless the bundle would then have lost over a point."""
        predictor = bundle.load()
        before = accuracy = self._measure(predictor)
        for title, path, stream, settings in _parts(bundle, predictor):
            original = path.read_bytes()
            kept = {clip: dict(results) for clip, results in self._extracted.items()}
            try:
                quantise_file(path, self._views(predictor, stream) if stream else None)
                for results in self._extracted.values():
                    results.pop(settings, None)
                trial = self._measure(bundle.load())
            except (ActionTKError, ValueError, RuntimeError) as error:
                logger.info(f"{title} stays in float, since it cannot be quantised: {error}")
                trial = None
            if trial and max(np.subtract(before, trial)) <= _MOST_LOST + 1e-9:
                logger.info(f"{title} is now int8.")
                accuracy = trial
                continue
            if trial:
                logger.info(f"{title} stays in float, since int8 would cost over a point.")
            path.write_bytes(original)
            self._extracted = kept
        logger.warning(
            f"On {len(self._records)} {self._split} clips, top-1 was {before.top1:.1%} before and is"
            f" {accuracy.top1:.1%} after. The true class's mean probability was {before.true_probability:.1%}"
            f" and is {accuracy.true_probability:.1%}."
        )

    def _prepared(self, predictor: Predictor, record: Record) -> dict[str, Any]:
        parts = {stream.kind: record.sources[stream.kind] for stream in predictor.streams.values()}
        return predictor.prepare(parts, self._extracted.setdefault(record.id, {}))

    def _measure(self, predictor: Predictor) -> Accuracy:
        right, probabilities = [], []
        with progress("measuring accuracy", len(self._records)) as advance:
            for record in self._records:
                prediction = predictor.classify(self._prepared(predictor, record))
                name = self._classes[record.label]
                right.append(prediction.label == name)
                probabilities.append(dict(prediction.top(len(prediction.classes))).get(name, 0))
                advance("")
        return Accuracy(float(np.mean(right)), float(np.mean(probabilities)))

    def _views(self, predictor: Predictor, stream: str) -> list[NDArray[Any]]:
        clips = [self._prepared(predictor, record)[stream] for record in self._calibration]
        return [predictor.streams[stream].views(clip)[:1] for clip in clips]


def _parts(bundle: Bundle, predictor: Predictor) -> list[tuple[str, Path, str | None, str]]:
    """List each file that is worth trying: its title, and its stream or its extraction's settings."""
    parts: dict[Path, tuple[str, Path, str | None, str]] = {}
    for number, (name, stream) in enumerate(predictor.streams.items()):
        if stream.extraction and stream.extraction.folder:
            for path in stream.extraction.folder.glob("*.onnx"):
                parts[path] = type(stream.extraction.extractor).__name__, path, None, stream.origin
        parts[bundle.network(number)] = f"The network of {name}", bundle.network(number), name, ""
    return [part for path, part in parts.items() if path.stat().st_size >= _SMALLEST_BYTES]


def _spread(records: Sequence[Record], count: int) -> list[Record]:
    """Pick records evenly over the classes."""
    by_class = sorted(records, key=lambda record: record.label)
    return [
        by_class[index] for index in np.unique(np.linspace(0, len(by_class) - 1, count).round().astype(int))
    ]
