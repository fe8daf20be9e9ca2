"""What the scores say beyond the metrics: who gets which clips right, and which clips are worth a look."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from actiontk.evaluation.metrics import Metrics
from actiontk.evaluation.scores import Scores
from actiontk.evaluation.significance import Comparison, compare
from actiontk.report.privacy import without_folders

CONFUSIONS_SHOWN = 6
CLIPS_LISTED = 3000  # By name, in one confusion matrix.


class Verdict(NamedTuple):
    """The class that scores highest for a clip."""

    label: str
    score: float


class Mistake(NamedTuple):
    """A wrongly classified clip, with its ``row`` in the scores and the verdicts of the ``others``."""

    id: str
    row: int
    truth: str
    verdict: Verdict
    others: dict[str, Verdict]


class Confusion(NamedTuple):
    """A cell of the confusion matrix, off its diagonal."""

    row: int
    column: int
    clips: int


class Change(NamedTuple):
    """How scores differ from a reference: they alone get ``gained`` clips right, and ``lost`` clips wrong."""

    gained: int
    lost: int
    test: Comparison


def change(reference: Scores, scores: Scores) -> Change | None:
    """Compare scores clip by clip. Return None unless they are of the same clips with the same labels."""
    clips, right = _outcomes(reference)
    own_clips, own_right = _outcomes(scores)
    if own_clips != clips:
        return None
    return Change(len(own_right - right), len(right - own_right), compare(reference, scores))


def count_wrong(metrics: Metrics) -> int:
    """Return the number of clips that are classified wrongly."""
    return int(metrics["clips"] - np.trace(metrics["confusion"]))


def common_confusions(metrics: Metrics) -> list[Confusion]:
    """Return the commonest mistakes, from the commonest down."""
    counts = np.array(metrics["confusion"])
    np.fill_diagonal(counts, 0)
    largest = np.argsort(-counts, axis=None, kind="stable")[:CONFUSIONS_SHOWN]
    cells = [divmod(cell, len(counts)) for cell in largest.tolist()]
    return [Confusion(row, column, int(counts[row, column])) for row, column in cells if counts[row, column]]


def mistakes_to_show(
    scores: Scores, metrics: Metrics, others: Mapping[str, Scores], count: int
) -> list[Mistake]:
    """Choose a clip of each common confusion, then the most confident mistakes, and sort by confidence."""
    predicted, confidence = scores.probabilities.argmax(1), scores.probabilities.max(1)
    wrong = np.flatnonzero(predicted != scores.labels)
    wrong = wrong[np.argsort(-confidence[wrong], kind="stable")]
    examples = [
        int(wrong[(scores.labels[wrong] == cell.row) & (predicted[wrong] == cell.column)][0])
        for cell in common_confusions(metrics)
    ]
    chosen = list(dict.fromkeys(examples + wrong[:count].tolist()))[:count]
    mistakes = []
    for row in sorted(chosen, key=lambda row: -confidence[row]):
        clip = scores.ids[row]
        verdicts = {
            name: _verdict(own, own.ids.index(clip)) for name, own in others.items() if clip in own.ids
        }
        mistakes.append(
            Mistake(clip, row, scores.classes[scores.labels[row]], _verdict(scores, row), verdicts)
        )
    return mistakes


def nonzero_cells(metrics: Metrics) -> list[dict[int, int]]:
    """Return each row of the confusion matrix as counts by column, without the zeros."""
    return [{column: clips for column, clips in enumerate(row) if clips} for row in metrics["confusion"]]


def clips_by_cell(scores: Scores) -> dict[str, list[tuple[int, str, float]]]:
    """Return the row, name and score of clips, under their cell's ``ROW,COLUMN``.

    A cell starts with its surest mistake, or with its least sure success. Past the limit, the cells take
    turns, and the fullest go first.
    """
    predicted, confidence = scores.probabilities.argmax(1), scores.probabilities.max(1)
    cells = scores.labels * len(scores.classes) + predicted
    order = np.lexsort((np.where(predicted == scores.labels, confidence, -confidence), cells))
    _, starts, sizes = np.unique(cells[order], return_index=True, return_counts=True)
    place_in_cell = np.arange(len(order)) - np.repeat(starts, sizes)
    turns = np.lexsort((-np.repeat(sizes, sizes), place_in_cell))
    listed = defaultdict(list)
    for row in order[turns[:CLIPS_LISTED]].tolist():
        clip = (row, without_folders(scores.ids[row]), round(float(confidence[row]), 3))
        listed[f"{scores.labels[row]},{predicted[row]}"].append(clip)
    return dict(listed)


def _verdict(scores: Scores, row: int) -> Verdict:
    probabilities = scores.probabilities[row]
    return Verdict(scores.classes[probabilities.argmax()], float(probabilities.max()))


def _outcomes(scores: Scores) -> tuple[dict[str, str], set[str]]:
    """Return each clip's class, and the clips that are classified correctly."""
    truth = {clip: scores.classes[label] for clip, label in zip(scores.ids, scores.labels, strict=True)}
    hits = np.flatnonzero(scores.probabilities.argmax(1) == scores.labels)
    return truth, {scores.ids[row] for row in hits.tolist()}
