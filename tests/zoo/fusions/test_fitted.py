"""The product fusion, on synthetic streams of known quality."""

import numpy as np
import pytest
from scipy.special import softmax

from actiontk_zoo.fusions.fitted import FittedProduct, FittedSum


def stream(labels, strength, rng, sharpness=1.0):
    """Evidence of this strength in unit noise. With a sharpness of 1 the probabilities are exact."""
    evidence = strength * np.eye(4)[labels] + rng.normal(size=(len(labels), 4))
    return softmax(evidence * (strength or 1) * sharpness, axis=1)


def fitted(streams, labels):
    fusion = FittedProduct()
    fusion.set_streams(list(streams))
    return fusion, fusion.fit(np.stack(list(streams.values())), labels)["weights"]


def test_the_weights_undo_overconfidence_and_silence_a_guess():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=4000)
    streams = {
        "exact": stream(labels, 1.5, rng),
        "overconfident": stream(labels, 1, rng, sharpness=4),
        "guess": stream(labels, 0, rng, sharpness=4),
        "wrong": stream((labels + 1) % 4, 1, rng),
        "silent": np.full((4000, 4), 0.25),
    }
    fusion, weights = fitted(streams, labels)
    expected = dict(exact=1, overconfident=0.25, guess=0, wrong=0, silent=0)
    assert weights == pytest.approx(expected, abs=0.06)
    fused = fusion(np.stack(list(streams.values())))
    assert (fused.argmax(1) == labels).mean() > (streams["exact"].argmax(1) == labels).mean()


def test_a_rare_class_counts_as_much_as_a_common_one():
    labels = np.array([0] * 100 + [1] * 5)
    majority = np.tile([0.95, 0.05], (105, 1))
    streams = {"majority": majority, "fair": np.eye(2)[labels] * 0.2 + 0.4}
    fusion, _ = fitted(streams, labels)
    assert fusion(np.stack(list(streams.values()))).argmax(1).tolist() == labels.tolist()


def test_a_rare_class_that_the_streams_overlook_is_lifted():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(4), [1000, 1000, 1000, 50])
    biased = softmax(np.log(stream(labels, 2, rng)) + np.log([20, 20, 20, 1]), axis=1)
    fusion, restored = FittedProduct(), FittedProduct()
    for each in (fusion, restored):
        each.set_streams(["a"])
    values = fusion.fit(biased[None], labels)
    assert values["offsets"] == pytest.approx(np.log([1, 1, 1, 20]), abs=0.5)
    restored.restore(values)
    recall = [(rows[-50:].argmax(1) == 3).mean() for rows in (biased, restored(biased[None]))]
    assert recall[0] < 0.6 < 0.7 < recall[1]


@pytest.mark.parametrize("rows", [[[0.5, 0.5], [0.5, 0.5]], [[0.01, 0.99], [0.99, 0.01]]])
def test_without_any_evidence_the_weights_stay_equal(rows):
    assert fitted({"a": np.array(rows), "b": np.array(rows)}, np.arange(2))[1] == {"a": 0.5, "b": 0.5}


def test_a_sum_is_restored_from_a_weight_that_was_rounded_to_zero():
    fusion = FittedSum()
    fusion.set_streams(["a", "b"])
    fusion.restore({"weights": {"b": 0.0, "a": 1.0}, "temperatures": {"a": 0.5, "b": 1.0}})
    np.testing.assert_allclose(fusion(np.array([[[0.25, 0.75]], [[1.0, 0.0]]])), [[0.1, 0.9]])
