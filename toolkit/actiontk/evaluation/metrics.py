"""Accuracy and per-class figures, computed from scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from actiontk.evaluation.scores import Scores
from actiontk.evaluation.significance import top1_interval

Metrics = dict[str, Any]
RECALL_LEVELS = np.arange(21) / 20


def accuracies(scores: Scores) -> dict[str, float]:
    """Return top-1, top-5 (with over five classes) and the mean over the classes present."""
    # A stable sort gives a tie to the first class, as argmax does.
    ranked = np.argsort(-scores.probabilities, axis=1, kind="stable")
    hits = ranked[:, :5] == scores.labels[:, None]
    result = {"top1": float(hits[:, 0].mean())}
    if len(scores.classes) > 5:
        result["top5"] = float(hits.any(1).mean())
    recalls = [hits[scores.labels == label, 0].mean() for label in np.unique(scores.labels)]
    return result | {"mean_class": float(np.mean(recalls))}


def confusion_matrix(scores: Scores) -> NDArray[np.int64]:
    """Count clips by true class (rows) and predicted class (columns)."""
    matrix = np.zeros((len(scores.classes),) * 2, np.int64)
    np.add.at(matrix, (scores.labels, scores.probabilities.argmax(1)), 1)
    return matrix


def precision_recall(scores: Scores, label: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return one class's precision and recall at each distinct threshold, from the highest down."""
    order = np.argsort(-scores.probabilities[:, label])
    values = scores.probabilities[order, label]
    ends = np.flatnonzero(np.append(values[1:] != values[:-1], True))
    found = np.cumsum(scores.labels[order] == label)[ends]
    return found / (ends + 1), found / found[-1]


def evaluate(scores: Scores) -> Metrics:
    """Return every metric as plain values. Per-class figures cover the classes that have clips."""
    confusion = confusion_matrix(scores)
    per_class = {}
    for label in np.unique(scores.labels).tolist():
        right = int(confusion[label, label])
        clips, chosen = int(confusion[label].sum()), int(confusion[:, label].sum())
        precision, recall = precision_recall(scores, label)
        best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
        per_class[scores.classes[label]] = {
            "clips": clips,
            "precision": right / chosen if chosen else 0.0,
            "recall": right / clips,
            "f1": 2 * right / (clips + chosen),
            "average_precision": float(np.diff(recall, prepend=0) @ precision),
            "pr_curve": best_from_here[np.searchsorted(recall, RECALL_LEVELS)].round(4).tolist(),
        }
    return {
        **accuracies(scores),
        "top1_interval": top1_interval(scores),
        "clips": len(scores.ids),
        "classes": list(scores.classes),
        "per_class": per_class,
        "confusion": confusion.tolist(),
    }


def likely_wrong_labels(held_out: Scores) -> list[dict[str, Any]]:
    """List the clips whose held-out prediction beats their label, with the widest margin first."""
    rows, scores = np.arange(len(held_out.ids)), held_out.probabilities
    given, best = scores[rows, held_out.labels], scores.max(1)
    return [
        {
            "id": held_out.ids[row],
            "label": held_out.classes[held_out.labels[row]],
            "predicted": held_out.classes[scores[row].argmax()],
            "label_score": float(given[row]),
            "predicted_score": float(best[row]),
        }
        for row in np.argsort(given - best, kind="stable").tolist()
        if given[row] < best[row]
    ]
