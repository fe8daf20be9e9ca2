"""What a fusion strategy is, and how the scores of several streams are joined for one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from actiontk.console import logger
from actiontk.errors import DataError, IncompatibleError, some
from actiontk.evaluation.scores import Scores

Probabilities = NDArray[np.float64]
Missing = Literal["error", "drop", "partial"]


class Fusion(ABC):
    """Combines the probabilities of several streams.

    Attributes:
        needs_validation: ``fit`` is called with a validation split's scores before any others are combined.
    """

    needs_validation: ClassVar[bool] = False

    def set_streams(self, names: Sequence[str]) -> None:  # noqa: B027 - optional
        """Learn the streams' names, in order. Raise ``ValueError`` if the options do not suit them."""

    def fit(self, probabilities: Probabilities, labels: NDArray[np.int64]) -> dict[str, Any]:
        """Fit to validation scores (streams x clips x classes). Return what was fitted, as plain values."""
        return {}

    @abstractmethod
    def __call__(self, probabilities: Probabilities) -> Probabilities:
        """Reduce streams x clips x classes to clips x classes. The rows are normalised afterwards."""


def introduce(fusion: Fusion, streams: Sequence[str]) -> None:
    """Tell a fusion its streams, and refuse it if its options do not suit them."""
    try:
        fusion.set_streams(streams)
    except ValueError as error:
        raise IncompatibleError(f"{type(fusion).__name__}: {error}") from error


def fuse_scores(
    streams: Mapping[str, Scores],
    fusion: Fusion,
    validation: Mapping[str, Scores],
    missing: Missing = "error",
) -> tuple[Scores, dict[str, Any]]:
    """Fuse streams by clip id. Return the result, and what the fusion fitted."""
    introduce(fusion, list(streams))
    classes = list(next(iter(streams.values())).classes)
    test = _join(streams, missing, classes)
    name, fitted = type(fusion).__name__, {}
    if fusion.needs_validation:
        if lacking := [stream for stream in streams if stream not in validation]:
            raise DataError(
                f"{name} is fitted on validation scores, and there are none for {some(lacking)}."
                " Train with dataset.validation=0.2, or choose another fusion."
            )
        held_out = _join({f"{key} (validation)": validation[key] for key in streams}, missing, classes)
        tested = {clip for scores in streams.values() for clip in scores.ids}
        if shared := sorted(tested.intersection(held_out.ids)):
            raise DataError(f"{name} is never fitted on test clips, but validation has {some(shared)}.")
        fitted = fusion.fit(held_out.probabilities, held_out.labels)
    fused = fusion(test.probabilities)
    try:
        if (fused < 0).any():  # Dividing logarithms by their sum would reverse their order.
            raise ValueError("it has negative values, and probabilities are needed")
        return Scores(test.ids, test.labels, classes, fused / fused.sum(1, keepdims=True)), fitted
    except ValueError as error:
        raise DataError(f"The result of {name} is unusable: {error}.") from error


class _Joined(NamedTuple):
    ids: list[str]
    labels: NDArray[np.int64]
    probabilities: Probabilities  # streams x clips x classes


def _join(streams: Mapping[str, Scores], missing: Missing, classes: Sequence[str]) -> _Joined:
    """Line streams up by clip id, with their classes in the given order."""
    for name, scores in streams.items():
        if different := sorted(set(scores.classes) ^ set(classes)):
            raise DataError(
                f"{name} has other classes than the first stream: only one has {some(different)}."
            )
    ids = _common_ids(streams, missing)
    labels = np.full(len(ids), -1)
    stacked = np.full((len(streams), len(ids), len(classes)), np.nan)
    for layer, (name, scores) in zip(stacked, streams.items(), strict=True):
        row_of = {clip: row for row, clip in enumerate(scores.ids)}
        rows = np.array([row_of.get(clip, -1) for clip in ids])
        has = rows >= 0
        columns = np.array([scores.classes.index(label) for label in classes])
        own = np.where(has, np.argsort(columns)[scores.labels[rows]], labels)
        if conflicts := [ids[row] for row in np.flatnonzero((labels >= 0) & (own != labels))]:
            raise DataError(
                f"{name} has labels that conflict with an earlier stream's for {some(conflicts)}."
            )
        labels = own
        layer[has] = scores.probabilities[rows[has]][:, columns]
    # A stream that lacks a clip has no opinion on it, and follows the mean of the others.
    gaps = np.isnan(stacked[..., 0]).any(0)
    partial = stacked[:, gaps]
    stacked[:, gaps] = np.where(np.isnan(partial), np.nanmean(partial, axis=0), partial)
    return _Joined(ids, labels, stacked)


def _common_ids(streams: Mapping[str, Scores], missing: Missing) -> list[str]:
    covered = {name: set(scores.ids) for name, scores in streams.items()}
    everything, shared = set.union(*covered.values()), set.intersection(*covered.values())
    if everything != shared:
        gaps = {name: sorted(everything - ids) for name, ids in covered.items() if ids != everything}
        detail = "; ".join(f"{name} lacks {len(gap):,} ({some(gap)})" for name, gap in gaps.items())
        problem = f"The streams cover different clips. Of {len(everything):,}, {detail}."
        if not shared:
            raise DataError(f"{problem} No clip is in all of them.")
        if missing == "error":
            raise DataError(
                f"{problem}\nPass --missing drop to fuse the {len(shared):,} shared clips,"
                " or --missing partial to score each clip with the streams that have it."
            )
        logger.info(problem)
    return sorted(shared if missing == "drop" else everything)
