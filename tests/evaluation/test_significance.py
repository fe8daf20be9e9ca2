"""Intervals, comparisons and the metric plugins, against scipy's and scikit-learn's."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from actiontk import METRICS, DataError, Scores, evaluate
from actiontk.evaluation.metrics import likely_wrong_labels
from actiontk.evaluation.significance import compare, top1_interval
from tests.support.scores import random_scores, rows_of


def with_hits(hits, groups=None):
    rows = np.eye(2)[1 - np.array(hits, int)]
    return Scores([f"c{row}" for row in range(len(hits))], np.zeros(len(hits), np.int64), "ab", rows, groups)


@pytest.mark.parametrize(("right", "clips"), [(0, 1), (7, 10), (40, 40), (301, 400)])
def test_without_groups_the_interval_is_wilsons(right, clips):
    expected = stats.binomtest(right, clips).proportion_ci(method="wilson")
    assert evaluate(with_hits(np.arange(clips) < right))["top1_interval"] == pytest.approx(list(expected))


@pytest.mark.parametrize("people", [2, 5, 20])
def test_the_interval_covers_the_truth_when_people_differ(people):
    rng, covered, naive = np.random.default_rng(0), 0, 0
    groups = [f"p{person}" for person in range(people) for _ in range(40)]
    for _ in range(300):
        hits = rng.random(len(groups)) < rng.beta(4, 1, people).repeat(40)  # 80% for a new person.
        low, high = top1_interval(with_hits(hits, groups))
        covered += low <= 0.8 <= high
        low, high = top1_interval(with_hits(hits))
        naive += low <= 0.8 <= high
    assert covered / 300 > 0.92 > 0.7 > naive / 300


def test_without_groups_the_comparison_is_mcnemars():
    first, second = random_scores(0, clips=200), random_scores(1, clips=200, skill=2.2)
    a, b = (scores.probabilities.argmax(1) == scores.labels for scores in (first, second))
    found = compare(first, rows_of(second, np.arange(200)[::-1]))
    assert found.p_value == pytest.approx(stats.binomtest(int((b & ~a).sum()), int((a != b).sum())).pvalue)
    assert found.difference == pytest.approx(b.mean() - a.mean()) and found.significant
    assert compare(first, first) == (0, 1)
    with pytest.raises(DataError, match="only one has clip0000"):
        compare(first, rows_of(second, np.arange(1, 200)))


def test_with_groups_each_group_swaps_as_one():
    hits = np.random.default_rng(0).random((2, 7, 9)) < [[[0.5]], [[0.7]]]
    groups = [f"p{person}" for person in range(7) for _ in range(9)]
    gains = hits[1].sum(1) - hits[0].sum(1)
    swapped = np.array(list(itertools.product([1, -1], repeat=7))) @ gains
    found = compare(*(with_hits(own.ravel(), groups) for own in hits))
    assert found.p_value == pytest.approx(np.mean(abs(swapped) >= abs(gains.sum())))


def test_changed_labels_head_the_list_of_likely_wrong_ones():
    scores = random_scores(0, clips=200, skill=4)
    labels = scores.labels.copy()
    labels[:10] = (labels[:10] + 1) % 7
    listed = likely_wrong_labels(replace(scores, labels=labels))
    assert {clip["id"] for clip in listed[:10]} == set(scores.ids[:10])


def test_the_built_in_metrics():
    scores = random_scores(0, clips=200)
    labels, rows = scores.labels, scores.probabilities
    accuracy = METRICS.build(dict(type="AccMetric", metric_options=dict(top_k_accuracy=dict(topk=(2, 9)))))
    assert accuracy(scores) == pytest.approx(
        {
            "top2": reference.top_k_accuracy_score(labels, rows, k=2),
            "mean_class": reference.balanced_accuracy_score(labels, rows.argmax(1)),
        }
    )
    assert METRICS.build(dict(type="MacroAverage"))(scores) == pytest.approx(
        {
            "macro_f1": reference.f1_score(labels, rows.argmax(1), average="macro"),
            "macro_precision": reference.precision_score(labels, rows.argmax(1), average="macro"),
            "mAP": reference.average_precision_score(np.eye(7)[labels], rows),
        }
    )
    halves = [rows.max(1) < 0.5, rows.max(1) >= 0.5]
    gaps = rows.max(1) - (rows.argmax(1) == labels)
    assert METRICS.build(dict(type="Calibration", bins=2))(scores) == pytest.approx(
        {
            "ece": sum(half.mean() * abs(gaps[half].mean()) for half in halves),
            "log_loss": reference.log_loss(labels, rows),
        }
    )
