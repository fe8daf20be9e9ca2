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
        folds: Above 1, ``train`` needs no validation split. Without one, it fits the fusion to held-out
            predictions of the training clips, from that many folds.
    """

    needs_validation: ClassVar[bool] = False
    folds: int = 0

    def set_streams(self, names: Sequence[str]) -> None:  # noqa: B027 - optional
        """Learn the streams' names, in order. Raise ``ValueError`` if the options do not suit them."""

    def fit(self, probabilities: Probabilities, labels: NDArray[np.int64]) -> dict[str, Any]:
        """Fit to validation scores (streams x clips x classes). Return what was fitted, as plain values."""
        return {}

    def restore(self, fitted: Mapping[str, Any]) -> None:
        """Take up the values that ``fit`` returned. Without this, a run needs its validation scores."""
        raise NotImplementedError

    @abstractmethod
    def __call__(self, probabilities: Probabilities) -> Probabilities:
        """Reduce streams x clips x classes to clips x classes. The rows are normalised afterwards."""


def introduce(fusion: Fusion, streams: Sequence[str]) -> None:
    """Tell a fusion its streams, and refuse it if its options do not suit them."""
    try:
        fusion.set_streams(streams)
    except ValueError as error:
        raise IncompatibleError(f"{type(fusion).__name__}: {error}") from error


def apply_fusion(streams: Mapping[str, Scores], fusion: Fusion, missing: Missing = "error") -> Scores:
    """Fuse streams by clip id, with a fusion that is ready. The classes are in the first stream's order."""
    classes = list(next(iter(streams.values())).classes)
    joined = join_scores(streams, missing, classes)
    fused = fusion(joined.probabilities)
    group_of: dict[str, str] = {}
    for scores in streams.values():
        group_of.update(zip(scores.ids, scores.groups or (), strict=False))
    groups = [group_of.get(clip, "") for clip in joined.ids] if group_of else None
    try:
        if (fused < 0).any():  # Dividing logarithms by their sum would reverse their order.
            raise ValueError("it has negative values, and probabilities are needed")
        return Scores(joined.ids, joined.labels, classes, fused / fused.sum(1, keepdims=True), groups)
    except ValueError as error:
        raise DataError(f"The result of {type(fusion).__name__} is unusable: {error}.") from error


class Joined(NamedTuple):
    """The scores of several streams, clip by clip."""

    ids: list[str]
    labels: NDArray[np.int64]
    probabilities: Probabilities  # streams x clips x classes


def join_scores(streams: Mapping[str, Scores], missing: Missing, classes: Sequence[str]) -> Joined:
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
        cells = np.ix_(rows[has], columns)
        layer[has] = scores.probabilities[cells]
    # A stream that lacks a clip has no opinion on it, and follows the mean of the others.
    gaps = np.isnan(stacked[..., 0]).any(0)
    partial = stacked[:, gaps]
    stacked[:, gaps] = np.where(np.isnan(partial), np.nanmean(partial, axis=0), partial)
    return Joined(ids, labels, stacked)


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
        logger.warning(problem)
    return sorted(shared if missing == "drop" else everything)
