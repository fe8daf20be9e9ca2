"""What the scores say beyond the metrics: who gets which clips right, and the worst mistakes."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from actiontk.evaluation.metrics import Metrics
from actiontk.evaluation.scores import Scores
from actiontk.runs.result import Result


class Verdict(NamedTuple):
    """The class that scores highest for a clip."""

    label: str
    score: float


class Mistake(NamedTuple):
    """A clip that the result or a stream gets wrong, with the verdict of each."""

    id: str
    truth: str
    verdict: Verdict
    streams: dict[str, Verdict]


class Contender(NamedTuple):
    """A stream or a run beside a reference. It alone gets ``gained`` clips right, and ``lost`` clips wrong.

    Both are None unless the two were tested on the same clips with the same labels.
    """

    name: str
    metrics: Metrics
    gained: int | None
    lost: int | None


def contenders(entrants: Mapping[str, tuple[Scores, Metrics]], reference: Scores) -> list[Contender]:
    """Compare scores with a reference, clip by clip."""
    clips, right = _outcomes(reference)
    found = []
    for name, (scores, metrics) in entrants.items():
        own_clips, own_right = _outcomes(scores)
        changes = (len(own_right - right), len(right - own_right)) if own_clips == clips else (None, None)
        found.append(Contender(name, metrics, *changes))
    return found


def confident_mistakes(result: Result, count: int) -> list[Mistake]:
    """Return the result's most confident mistakes and, if those are few, each stream's in turn."""
    turns = itertools.zip_longest(*(_wrong_clips(stream) for stream in result.streams.values()))
    ranked = dict.fromkeys([*_wrong_clips(result.scores), *itertools.chain(*turns)])
    truth, _ = _outcomes(result.scores)
    return [
        Mistake(
            clip,
            truth[clip],
            _verdict(result.scores, clip),
            {name: _verdict(stream, clip) for name, stream in result.streams.items() if clip in stream.ids},
        )
        for clip in [clip for clip in ranked if clip in truth][:count]
    ]


def common_confusions(metrics: Metrics, count: int) -> list[tuple[str, str, int]]:
    """Return the true class, the predicted class and the number of clips, for the commonest mistakes."""
    classes, counts = metrics["classes"], np.array(metrics["confusion"])
    np.fill_diagonal(counts, 0)
    rows, columns = np.unravel_index(np.argsort(-counts, axis=None, kind="stable")[:count], counts.shape)
    return [
        (classes[row], classes[column], int(counts[row, column]))
        for row, column in zip(rows, columns, strict=True)
        if counts[row, column]
    ]


def nonzero_cells(metrics: Metrics) -> list[dict[int, int]]:
    """Return each row of the confusion matrix as counts by column, without the zeros."""
    return [{column: clips for column, clips in enumerate(row) if clips} for row in metrics["confusion"]]


def _wrong_clips(scores: Scores) -> list[str]:
    """Return the clips that are classified wrongly, from the highest score down."""
    wrong = np.flatnonzero(scores.probabilities.argmax(1) != scores.labels)
    return [scores.ids[row] for row in wrong[np.argsort(-scores.probabilities.max(1)[wrong], kind="stable")]]


def _verdict(scores: Scores, clip: str) -> Verdict:
    row = scores.probabilities[scores.ids.index(clip)]
    return Verdict(scores.classes[row.argmax()], float(row.max()))


def _outcomes(scores: Scores) -> tuple[dict[str, str], set[str]]:
    """Return each clip's class, and the clips that are classified correctly."""
    truth = {clip: scores.classes[label] for clip, label in zip(scores.ids, scores.labels, strict=True)}
    hits = np.flatnonzero(scores.probabilities.argmax(1) == scores.labels)
    return truth, {scores.ids[row] for row in hits.tolist()}
