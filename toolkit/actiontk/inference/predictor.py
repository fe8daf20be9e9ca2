"""Label clips with a trained run."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.sources import Source
from actiontk.errors import ActionTKError, DataError, IncompatibleError
from actiontk.evaluation.fusion import Fusion, Probabilities, fuse_scores
from actiontk.evaluation.scores import Scores
from actiontk.files import PathLike
from actiontk.inference.arrays import from_array
from actiontk.inference.inputs import Finder
from actiontk.inference.stream import Stream
from actiontk.models.device import select_device
from actiontk.plugins.registries import FUSIONS
from actiontk.runs.run import Run

Input = PathLike | Source | Clip | ArrayLike


@dataclass(frozen=True, eq=False)
class Prediction:
    """A probability for each class. ``streams`` has each stream's own, before fusion."""

    classes: Sequence[str]
    probabilities: Probabilities
    streams: Mapping[str, Probabilities] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """The name of the likeliest class."""
        return self.classes[int(self.probabilities.argmax())]

    @property
    def score(self) -> float:
        """That class's probability."""
        return float(self.probabilities.max())

    def top(self, count: int = 3) -> list[tuple[str, float]]:
        """Return the likeliest classes with their probabilities."""
        order = np.argsort(-self.probabilities, kind="stable")[:count]
        return [(self.classes[index], float(self.probabilities[index])) for index in order]

    def __repr__(self) -> str:
        return f"Prediction(label={self.label!r}, score={self.score:.3f})"


def load(run: PathLike, *, device: str | None = None, stream: str | None = None) -> "Predictor":
    """Load a trained model. It needs neither its config file nor its training data.

    Args:
        run: A work directory, a stream's folder or a checkpoint.
        device: ``cpu``, ``cuda`` or ``cuda:N``. By default, CUDA where there is one.
        stream: Use only this stream.
    """
    return Predictor(Run.open(run, stream), device)


class Predictor:
    """A run's streams and their fusion. ``actiontk.load`` makes one."""

    def __init__(self, run: Run, device: str | None = None) -> None:
        target = select_device(device)
        self.streams = {name: Stream(checkpoint, target) for name, checkpoint in run.checkpoints.items()}
        self.classes = next(iter(self.streams.values())).meta.classes
        self._fusion = _fitted_fusion(run)
        self._by_kind = _one_for_each_kind(self.streams)
        self.finder = Finder(
            {kind: stream.read_options for kind, stream in self._by_kind.items()},
            {kind: stream.meta.stream for kind, stream in self._by_kind.items()},
        )

    def predict(self, *inputs: Input) -> Prediction:
        """Label one recording, given as a path, an array or a clip for each kind that the model reads.

        A video's array is uint8 frames x height x width x 3 (RGB). A skeleton's is frames x joints x
        coordinates, or frames x bodies x joints x coordinates, as in a ``.npy`` file.
        """
        rows = {}
        for kind, item in self.by_kind(inputs).items():
            with naming(item if isinstance(item, Source) else f"The {kind}"):
                clip = item.read() if isinstance(item, Source) else item
                if isinstance(clip, Skeleton) and not clip.present.any():
                    raise ValueError("nobody is seen in it")
                extracted: dict[str, Clip] = {}
                for name, stream in self.streams.items():
                    if stream.kind == kind:
                        own = stream.extraction.apply(clip, extracted) if stream.extraction else clip
                        rows[name] = stream.probabilities(stream.pipeline.prepared(own))
        return self.fuse(rows)

    def by_kind(self, inputs: Sequence[Input]) -> dict[str, Source | Clip]:
        """Recognise the parts of one recording, which may come in any order."""
        parts = [self._recognised(item) for item in inputs]
        given = [(part.clip_type if isinstance(part, Source) else part).kind for part in parts]
        if sorted(given) != sorted(self._by_kind):
            cure = " Load it with stream=NAME to use one stream." if len(self._by_kind) > 1 else ""
            raise DataError(
                f"This model reads one {' and one '.join(self._by_kind)},"
                f" but was given {', '.join(given) or 'nothing'}.{cure}"
            )
        return dict(zip(given, parts, strict=True))

    def fuse(self, rows: Mapping[str, Probabilities]) -> Prediction:
        """Combine streams' probabilities. A stream that is left out follows the mean of the others."""
        aligned = {
            name: rows[name][[stream.meta.classes.index(label) for label in self.classes]]
            for name, stream in self.streams.items()
            if name in rows
        }
        fused = np.stack([*aligned.values()]).mean(0)
        if self._fusion is not None:
            complete = dict.fromkeys(self.streams, fused) | aligned
            fused = self._fusion(np.stack(list(complete.values()))[:, None])[0]
        return Prediction(self.classes, fused / fused.sum(), aligned)

    def _recognised(self, item: Input) -> Source | Clip:
        if isinstance(item, str | os.PathLike):
            return self.finder.open(Path(item).expanduser()).source
        if isinstance(item, Source | Clip):
            return item
        with naming("The array"):
            array: NDArray[Any] = np.asarray(item)
            likely = Video.kind if array.dtype == np.uint8 else Skeleton.kind
            stream = self._by_kind.get(likely) or next(iter(self._by_kind.values()))
            return from_array(array, stream.kind, stream.read_options)


@contextmanager
def naming(culprit: object) -> Iterator[None]:
    """Report whatever a reader, a transform or a model raises as a problem with this input."""
    try:
        yield
    except ActionTKError:
        raise
    except Exception as error:
        raise DataError(f"{culprit} cannot be used: {error}.") from error


def _fitted_fusion(run: Run) -> Fusion | None:
    """Build the run's fusion. Fusing one blank clip fits it, just as in testing."""
    if run.experiment.fusion is None:
        return None
    fusion = FUSIONS.build(run.experiment.fusion)
    needed = run.validation_scores if fusion.needs_validation else {}
    classes = next(iter(run.checkpoints.values())).meta.classes
    blank = Scores([""], np.zeros(1, np.int64), classes, np.full((1, len(classes)), 1 / len(classes)))
    blanks = dict.fromkeys(run.checkpoints, blank)
    fuse_scores(blanks, fusion, {name: Scores.load(path) for name, path in needed.items()})
    return fusion


def _one_for_each_kind(streams: Mapping[str, Stream]) -> dict[str, Stream]:
    """Streams of one kind, such as joints and bones, share an input. Depth and colour video cannot."""
    by_kind: dict[str, Stream] = {}
    for name, stream in streams.items():
        other = by_kind.setdefault(stream.kind, stream).meta
        if other.config["dataset"] != stream.meta.config["dataset"]:
            raise IncompatibleError(
                f"The streams {other.stream!r} and {name!r} were trained on different {stream.kind} data,"
                " so one input cannot serve both. Choose one with --stream."
            )
    return by_kind
