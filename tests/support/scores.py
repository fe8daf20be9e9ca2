"""Random scores for the tests of metrics and fusion."""

import numpy as np
from scipy.special import softmax

from actiontk import Scores


def random_scores(seed, clips=60, classes=7, skill=1.5, sharpness=1.0, prefix="clip"):
    """A stream of some skill. Streams of one size have the same ids, in sorted order, and the same labels."""
    labels = np.random.default_rng(clips).integers(classes, size=clips)
    logits = np.random.default_rng(seed).normal(size=(clips, classes)) + skill * np.eye(classes)[labels]
    ids, names = [f"{prefix}{row:04}" for row in range(clips)], [f"class{label}" for label in range(classes)]
    return Scores(ids, labels, names, softmax(logits * sharpness, axis=1))


def rows_of(scores, rows):
    return Scores(
        [scores.ids[row] for row in rows], scores.labels[rows], scores.classes, scores.probabilities[rows]
    )


def saved(**streams):
    """Save each as NAME.npz in the current folder, and return the files' names."""
    for name, scores in streams.items():
        scores.save(f"{name}.npz")
    return [f"{name}.npz" for name in streams]
