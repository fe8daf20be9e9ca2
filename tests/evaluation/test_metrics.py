"""Metrics against scikit-learn's, and the score file."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as reference

from actiontk import DataError, Scores, evaluate, precision_recall
from tests.support.scores import random_scores, rows_of

GOOD = {"ids": ["a", "b"], "labels": [0, 1], "classes": ["x", "y"], "probabilities": [[0.9, 0.1], [0.4, 0.6]]}


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("seed", range(8))
def test_metrics_agree_with_scikit_learn(seed):
    scores = random_scores(seed, clips=40 + 9 * seed, classes=6 + seed)
    scores = rows_of(scores, np.flatnonzero(scores.labels != seed % 3))  # One class has no clips.
    if tied := seed % 2:
        counts = np.ceil(scores.probabilities * 4)
        scores = replace(scores, probabilities=counts / counts.sum(1, keepdims=True))
    true, chosen, labels = scores.labels, scores.probabilities.argmax(1), range(len(scores.classes))
    result = json.loads(json.dumps(evaluate(scores), allow_nan=False))

    assert result["clips"] == len(true)
    assert result["top1"] == pytest.approx(reference.accuracy_score(true, chosen))
    assert result["mean_class"] == pytest.approx(reference.balanced_accuracy_score(true, chosen))
    assert result["confusion"] == reference.confusion_matrix(true, chosen, labels=labels).tolist()
    if not tied:  # scikit-learn gives a tie to the last class, and argmax to the first.
        top5 = reference.top_k_accuracy_score(true, scores.probabilities, k=5, labels=labels)
        assert result["top5"] == pytest.approx(top5)
    table = reference.precision_recall_fscore_support(true, chosen, labels=labels, zero_division=0)
    assert list(result["per_class"]) == [scores.classes[label] for label in np.unique(true)]
    for label in np.unique(true):
        row, pair = (
            result["per_class"][scores.classes[label]],
            (true == label, scores.probabilities[:, label]),
        )
        ours = [row[key] for key in ("precision", "recall", "f1", "clips")]
        assert ours == pytest.approx([column[label] for column in table])
        assert row["average_precision"] == pytest.approx(reference.average_precision_score(*pair))
        precision, recall = (values[-2::-1] for values in reference.precision_recall_curve(*pair)[:2])
        np.testing.assert_allclose(precision_recall(scores, label), [precision, recall])
        interpolated = [precision[recall >= level / 20].max() for level in range(21)]
        assert row["pr_curve"] == pytest.approx(interpolated, abs=1e-4)


def test_top5_needs_six_classes():
    assert ["top5" in evaluate(random_scores(0, classes=count)) for count in (1, 5, 6)] == [
        False,
        False,
        True,
    ]


def test_a_score_file_keeps_everything_and_needs_no_pickle():
    scores = replace(
        random_scores(0, clips=3, classes=2),
        ids=["é 1", "=1+1", "a/b"],
        classes=["<b>", "歩く"],
        groups=["p", "p", ""],
    )
    scores.save("scores.npz")
    for found in (vars(Scores.load("scores.npz")), np.load("scores.npz", allow_pickle=False)):
        for name, value in vars(scores).items():
            np.testing.assert_array_equal(found[name], value)


def test_score_files_from_other_programs_are_read():
    other = {"ids": [10, 11], "labels": [0.0, 1.0], "classes": [b"x", b"y"], "extra": np.array([{}])}
    np.savez_compressed("s.npz", **other, probabilities=np.float16(GOOD["probabilities"]))
    scores = Scores.load("s.npz")
    assert (scores.ids, scores.classes, evaluate(scores)["top1"]) == (["10", "11"], ["x", "y"], 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ids": ["a", "a"]}, "duplicate clip ids: a"),
        ({"classes": ["x", "x"]}, "duplicate classes: x"),
        ({"probabilities": [[1, 0], [np.nan, 1]]}, "not finite for b"),
        ({"probabilities": [[np.inf, 0], [0, 1]]}, "not finite for a"),
        ({"probabilities": [[2.0, -1.0], [3, 4]]}, "not probabilities that sum to 1 for a, b"),
        ({"probabilities": [["1", "0"], ["0", "1"]]}, "must be numbers"),
        ({"probabilities": [[1, 0]]}, "do not match"),
        ({"labels": [1, 2]}, "labels are not 0 to 1 for b"),
        ({"labels": [0.5, 1]}, "class numbers"),
        ({"labels": ["x", "y"]}, "class numbers"),
        ({"ids": "a"}, "flat lists"),
        ({"ids": np.array(["a", "b"], object)}, "Object arrays"),
        ({"ids": None}, "it lacks ids"),
        ({"format_version": 2}, "a newer actiontk"),
    ],
)
def test_a_bad_score_file_is_named_with_its_cause(change, message):
    np.savez("bad.npz", **{key: value for key, value in (GOOD | change).items() if value is not None})
    with pytest.raises(DataError, match=f"bad.npz is not a usable score file: .*{message}"):
        Scores.load("bad.npz")


def test_a_damaged_score_file_is_refused_or_still_right():
    np.savez_compressed("good.npz", **GOOD)
    data, rng, refused = Path("good.npz").read_bytes(), np.random.default_rng(0), 0
    for position in range(0, len(data), 3):
        flipped = bytes([data[position] ^ 1 << rng.integers(8)])
        for damaged in (data[:position], data[:position] + flipped + data[position + 1 :]):
            Path("bad.npz").write_bytes(damaged)
            try:
                assert Scores.load("bad.npz").probabilities.tolist() == GOOD["probabilities"]
            except DataError:
                refused += 1
    assert refused > len(data) / 3


def test_a_score_file_that_expands_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("actiontk.evaluation.scores.MAX_EXPANDED_BYTES", 10**6)
    np.savez_compressed("big.npz", **GOOD | {"probabilities": np.zeros((2, 10**5))})
    with pytest.raises(DataError, match=r"expands to 1\.6 MB, and the limit is 1\.0 MB"):
        Scores.load("big.npz")
