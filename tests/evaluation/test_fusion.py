"""The fusions, and ``fuse``."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

import actiontk
from actiontk import FUSIONS, ActionTKError, DataError, Fusion, Scores
from actiontk.evaluation.fusion import apply_fusion
from tests.support.scores import random_scores, rows_of, saved

A, B, C = (random_scores(seed) for seed in range(3))


def with_validation(**streams):
    saved(**{f"val_{name}": random_scores(9 + i, clips=50, prefix="val") for i, name in enumerate(streams)})
    return saved(**streams)


@pytest.mark.parametrize(
    ("fusion", "formula"),
    [
        ("SoftmaxSum", lambda a, b, c: a + b + c),
        ("WeightedSum", lambda a, b, c: a + b + c),
        ({"type": "WeightedSum", "weights": [3, 0, 0.5]}, lambda a, b, c: 3 * a + c / 2),
        ({"type": "WeightedSum", "weights": {"c": 1, "a": 2, "b": 4}}, lambda a, b, c: 2 * a + 4 * b + c),
        ("Product", lambda a, b, c: a * b * c),
        ("Max", lambda a, b, c: np.maximum(a, np.maximum(b, c))),
    ],
)
def test_each_rule_follows_its_formula(fusion, formula):
    fused = actiontk.fuse(saved(a=A, b=B, c=C), fusion).scores
    expected = formula(A.probabilities, B.probabilities, C.probabilities)
    np.testing.assert_allclose(fused.probabilities, expected / expected.sum(1, keepdims=True))
    assert (fused.ids, fused.labels.tolist()) == (A.ids, A.labels.tolist())


@pytest.mark.parametrize("fusion", FUSIONS.names())
def test_the_order_of_rows_and_classes_in_a_file_does_not_matter(fusion):
    files = with_validation(a=A, b=B)
    before = actiontk.fuse(files, fusion)
    rng = np.random.default_rng(0)
    for name in ("a.npz", "b.npz", "val_a.npz", "val_b.npz"):
        scores = Scores.load(name)
        scores = rows_of(scores, rng.permutation(len(scores.ids)))
        order = np.arange(7) if name == "a.npz" else rng.permutation(7)
        labels = np.array([order.tolist().index(label) for label in scores.labels])
        Scores(scores.ids, labels, [scores.classes[i] for i in order], scores.probabilities[:, order]).save(
            name
        )
    after = actiontk.fuse(files, fusion)
    np.testing.assert_array_equal(after.scores.probabilities, before.scores.probabilities)
    assert after.metrics["result"] == before.metrics["result"]


@pytest.mark.parametrize("fusion", FUSIONS.names())
def test_streams_that_are_certain_and_disagree_still_fuse(fusion):
    certain = [replace(A, probabilities=np.eye(7)[(A.labels + shift) % 7]) for shift in (0, 0, 1)]
    result = actiontk.fuse(with_validation(**dict(zip("abc", certain, strict=True))), fusion)
    assert (result.scores.probabilities[np.arange(60), A.labels] > 0.3).all()


def test_fitted_sum_learns_from_validation_which_stream_to_trust():
    def pair(seed, **options):
        return random_scores(seed, skill=2, **options), random_scores(
            seed + 1, skill=0, sharpness=8, **options
        )

    good, noise = pair(0, clips=300)
    files = saved(good=good, noise=noise)
    saved(**dict(zip(("val_good", "val_noise"), pair(2, clips=400, prefix="val"), strict=True)))
    fitted, plain = actiontk.fuse(files, "FittedSum"), actiontk.fuse(files)
    weights, temperatures = fitted.fusion["fitted"].values()
    assert weights["good"] > 0.9
    assert temperatures["good"] == pytest.approx(0.5, abs=0.1)  # The true posterior is softmax(2 x logits).
    assert fitted.metrics["result"]["top1"] > plain.metrics["result"]["top1"] + 0.2
    assert log_loss(good.labels, fitted.scores.probabilities) < log_loss(good.labels, good.probabilities)
    expected = sum(
        weights[name] * softmax(np.log(scores.probabilities) / temperatures[name], axis=1)
        for name, scores in [("good", good), ("noise", noise)]
    )
    np.testing.assert_allclose(fitted.scores.probabilities, expected, atol=1e-3)

    saved(
        good=replace(good, probabilities=noise.probabilities),
        noise=replace(noise, probabilities=good.probabilities),
    )
    assert actiontk.fuse(files, "FittedSum").fusion == fitted.fusion  # Test scores have no say.


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fusion": "FittedSum"}, "there are none for a, b"),
        ({"fusion": "FittedSum", "validation": ["a.npz", "b.npz"]}, "never fitted on test clips"),
        ({"fusion": "FittedSum", "validation": ["a.npz"]}, "each of the 2 streams, not 1"),
        ({"fusion": "FittedSum", "validation": ["a.npz", "typo.npz"]}, "no validation scores at typo.npz"),
        ({"validation": ["a.npz", "b.npz"]}, "SoftmaxSum fits nothing"),
        ({"fusion": "Prodcut"}, "Did you mean 'Product'"),
        ({"missing": "skip"}, "missing must be"),
        *[
            ({"fusion": {"type": "WeightedSum", "weights": weights}}, r"each stream \(a, b\)")
            for weights in ([1], {"a": 1, "x": 1})
        ],
        *[
            ({"fusion": {"type": "WeightedSum", "weights": weights}}, "weights'? must be")
            for weights in ([0, 0], [-1, 2], [np.inf, 1], {"a": "1", "b": [1]})
        ],
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(ActionTKError, match=message):
        actiontk.fuse(saved(a=A, b=B), **options)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (
            replace(B, labels=np.r_[(B.labels[0] + 1) % 7, B.labels[1:]]),
            "b has labels that conflict .* clip0000",
        ),
        (replace(B, classes=["other", *B.classes[1:]]), "only one has class0, other"),
        (rows_of(B, np.arange(5, 60)), r"Of 60, b lacks 5 \(clip0000, clip0001, clip0002 and 2 more\)"),
        (random_scores(1, prefix="other"), "No clip is in all of them"),
    ],
)
def test_streams_that_do_not_match_are_refused(other, message):
    with pytest.raises(DataError, match=message):
        actiontk.fuse(saved(a=A, b=other))


def test_missing_clips_are_dropped_or_scored_only_when_asked(capsys):
    files = saved(a=rows_of(A, np.arange(58)), b=rows_of(B, np.arange(5, 60)))
    dropped, partial = (actiontk.fuse(files, missing=how).scores for how in ("drop", "partial"))
    both = (A.probabilities + B.probabilities)[5:58] / 2
    assert (dropped.ids, partial.ids, partial.labels.tolist()) == (A.ids[5:58], A.ids, A.labels.tolist())
    np.testing.assert_allclose(dropped.probabilities, both)
    np.testing.assert_allclose(partial.probabilities, np.r_[A.probabilities[:5], both, B.probabilities[58:]])
    assert capsys.readouterr().err.count("a lacks 2 (clip0058, clip0059); b lacks 5") == 2


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda p: np.log(p).sum(0), "negative values"),
        (lambda p: p, "do not match"),
        (lambda p: p[0, 0], "axis"),
    ],
)
def test_a_plugins_unusable_result_is_refused(rule, message):
    class Faulty(Fusion):
        __call__ = staticmethod(rule)

    with pytest.raises(DataError, match=f"The result of Faulty is unusable: .*{message}"):
        apply_fusion({"a": A, "b": B}, Faulty())


def test_streams_are_named_by_as_little_as_tells_them_apart():
    files = saved(**{"one/video/scores": A, "two/video/scores": B})
    assert list(actiontk.fuse(files).streams) == ["one/video", "two/video"]
    with pytest.raises(DataError, match=r"one/video/scores\.npz is repeated"):
        actiontk.fuse([*files, "two/../one/video"])


def test_fusing_a_run_again_gives_its_own_result(tiny_run, cli):
    metrics = json.loads((tiny_run / "metrics.json").read_text())
    assert actiontk.fuse(tiny_run).metrics["result"] == metrics["result"]
    for inputs in ([tiny_run], [tiny_run / "skeleton", tiny_run / "video" / "scores.npz"]):
        result = cli.json("fuse", *inputs)
        assert result.items() >= metrics["result"].items()
        assert result["streams"] == metrics["streams"]


def test_the_command_prints_a_table_saves_and_never_overwrites(cli):
    command = ["fuse", *saved(a=A, b=B), "--fusion", "WeightedSum", "--cfg-options", "weights={a:1,b:0}"]
    lines = [line.split() for line in cli(*command, "-o", "out.npz", "--per-class").stdout.splitlines()]
    top1 = f"{np.mean(A.probabilities.argmax(1) == A.labels):.1%}"
    assert ["a", top1] in [line[:2] for line in lines]
    assert ["fused", "(WeightedSum)", top1] in [line[:3] for line in lines]
    assert lines[1][0] == "class0"
    np.testing.assert_allclose(Scores.load("out.npz").probabilities, A.probabilities)
    before = Path("b.npz").read_bytes()
    assert "b.npz exists" in cli.error(*command, "-o", "b.npz")
    assert Path("b.npz").read_bytes() == before
