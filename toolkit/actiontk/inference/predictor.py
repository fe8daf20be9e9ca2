"""Label clips with a trained model."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.sources import Source
from actiontk.errors import ActionTKError, DataError, IncompatibleError
from actiontk.evaluation.fusion import Fusion, Probabilities
from actiontk.evaluation.novelty import KnownClips
from actiontk.files import PathLike
from actiontk.inference.arrays import from_array
from actiontk.inference.inputs import Finder
from actiontk.inference.live_address import local_path
from actiontk.inference.prediction import Prediction
from actiontk.inference.stream import Stream
from actiontk.loading.follower import Results

Input = PathLike | Source | Clip | ArrayLike


class Predictor:
    """A model's streams and their fusion. ``actiontk.load`` makes one.

    Each method takes one recording, as a path, an array or a clip for each kind that the model reads.
    A video's array is uint8 frames x height x width x 3 (RGB). A skeleton's is frames x joints x coordinates,
    or frames x bodies x joints x coordinates, as in a ``.npy`` file.
    """

    def __init__(
        self, streams: Mapping[str, Stream], fusion: Fusion | None, known_clips: KnownClips | None = None
    ) -> None:
        self.streams = dict(streams)
        self.classes = next(iter(self.streams.values())).meta.classes
        self.known_clips = known_clips
        self._fusion = fusion
        self._by_kind = _one_for_each_kind(self.streams)
        self.finder = Finder(
            {kind: stream.read_options for kind, stream in self._by_kind.items()},
            {kind: stream.meta.stream for kind, stream in self._by_kind.items()},
        )

    def predict(self, *inputs: Input) -> Prediction:
        """Label one recording."""
        parts = self.by_kind(inputs)
        prepared = self.prepare(parts)
        with naming(name_of(parts)):
            return self.classify(prepared)

    def preprocess(self, *inputs: Input) -> dict[str, NDArray[Any]]:
        """Return each stream's input to its network, with a row for each view."""
        parts = self.by_kind(inputs)
        prepared = self.prepare(parts)
        with naming(name_of(parts)):
            return {name: self.streams[name].views(clip) for name, clip in prepared.items()}

    def embed(self, *inputs: Input) -> dict[str, NDArray[np.float32]]:
        """Return each stream's features before its classifier, averaged over the views."""
        views = self.preprocess(*inputs)
        with naming("The clip"):
            return {name: self.streams[name].run(own).embeddings.mean(0) for name, own in views.items()}

    def by_kind(self, inputs: Sequence[Input]) -> dict[str, Source | Clip]:
        """Recognise the parts of one recording, which may come in any order."""
        parts = [self._recognised(item) for item in inputs]
        given = [(part.clip_type if isinstance(part, Source) else part).kind for part in parts]
        if sorted(given) != sorted(self._by_kind):
            fix = " Load it with stream=NAME to use one stream." if len(self._by_kind) > 1 else ""
            raise DataError(
                f"This model reads one {' and one '.join(self._by_kind)},"
                f" but was given {', '.join(given) or 'nothing'}.{fix}"
            )
        return dict(zip(given, parts, strict=True))

    def prepare(
        self, parts: Mapping[str, Source | Clip], extracted: Results | None = None
    ) -> dict[str, Clip]:
        """Read a recording, and return each stream's clip after its extractor and fixed steps."""
        extracted = {} if extracted is None else extracted
        prepared = {}
        for kind, part in parts.items():
            with naming(name_of({kind: part})):
                clip = part.read() if isinstance(part, Source) else part
                if isinstance(clip, Skeleton) and clip.is_empty and len(parts) == 1:
                    raise ValueError("nobody is seen in it")
                for name, stream in self.streams.items():
                    if stream.kind == kind:
                        prepared[name] = stream.prepare(clip, extracted)
        return prepared

    def classify(self, prepared: Mapping[str, Clip]) -> Prediction:
        """Label clips that have been through ``prepare``, and tell whether they are like any class."""
        rows = {name: self.streams[name].probabilities(clip) for name, clip in prepared.items()}
        prediction = self.fuse(rows)
        if all(clip.is_empty for clip in prepared.values()):
            return replace(prediction, known=False)
        if self.known_clips is None:
            return prediction
        whole = len(prepared) == len(self.streams)
        novelty = self.known_clips.novelty(prepared, prediction.probabilities if whole else None)
        return replace(prediction, known=novelty.is_known, novelty=novelty.score)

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
            return self.finder.open(local_path(item)).source
        if isinstance(item, Source | Clip):
            return item
        with naming("The array"):
            array: NDArray[Any] = np.asarray(item)
            likely = Video.kind if array.dtype == np.uint8 else Skeleton.kind
            stream = self._by_kind.get(likely) or next(iter(self._by_kind.values()))
            return from_array(array, stream.kind, stream.read_options)


def name_of(parts: Mapping[str, Source | Clip]) -> str:
    """Name a recording's files or arrays, for a message."""
    names = [str(part) if isinstance(part, Source) else f"The {kind}" for kind, part in parts.items()]
    return " with ".join(names)


@contextmanager
def naming(culprit: object) -> Iterator[None]:
    """Report whatever a reader, a transform or a model raises as a problem with this input."""
    try:
        yield
    except ActionTKError:
        raise
    except Exception as error:
        raise DataError(f"{culprit} cannot be used: {error}.") from error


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
