"""Timeline figures against plain formulas on labelled frames."""

import functools
import itertools

import numpy as np
import pytest

from actiontk import Segment
from actiontk.evaluation.timeline_metrics import Timeline, evaluate_timelines

FPS = 4


def runs(frames):
    """Return each stretch of one label as the label and its frame numbers. "." is no action."""
    groups = itertools.groupby(range(len(frames)), frames.__getitem__)
    return [(label, set(numbers)) for label, numbers in groups if label != "."]


def timeline(true, predicted):
    def segments(frames):
        return [Segment(min(own) / FPS, (max(own) + 1) / FPS, label) for label, own in runs(frames)]

    return Timeline("", len(true) / FPS, segments(true), segments(predicted))


@functools.cache
def levenshtein(a, b):
    if not (a and b):
        return len(a) + len(b)
    return min(
        levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1, levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    )


def f1(pairs, overlap):
    hits = extra = missed = 0
    for true, predicted in pairs:
        used = set()
        for label, own in runs(predicted):
            ious = [len(own & other) / len(own | other) * (label == name) for name, other in runs(true)]
            if ious and max(ious) >= overlap and np.argmax(ious) not in used:
                used.add(np.argmax(ious))
            else:
                extra += 1
        hits, missed = hits + len(used), missed + len(runs(true)) - len(used)
    return 2 * hits / (2 * hits + extra + missed)


@pytest.mark.parametrize("seed", range(20))
def test_figures_follow_the_plain_formulas(seed):
    rng = np.random.default_rng(seed)

    def frames():
        return "".join(str(label) * int(rng.integers(1, 12)) for label in rng.choice(list("ab."), 60))[:60]

    pairs = [(frames(), frames()) for _ in range(3)] + [("." * 60, frames()), (frames(), "." * 60)]
    orders = [["".join(label for label, _ in runs(side)) for side in pair] for pair in pairs]
    alarms = [all(true[i] != label for i in own) for true, other in pairs for label, own in runs(other)]
    assert evaluate_timelines([timeline(*pair) for pair in pairs]) == pytest.approx(
        {
            **{f"f1_{overlap}": f1(pairs, overlap / 100) for overlap in (10, 25, 50)},
            "edit": np.mean([1 - levenshtein(a, b) / max(len(a), len(b)) for a, b in orders]),
            "frame_accuracy": np.mean([a == b for pair in pairs for a, b in zip(*pair, strict=True)]),
            "false_alarms_per_hour": sum(alarms) / (5 * 60 / FPS / 3600),
            "recordings": 5,
        }
    )
