"""The losses, against torch's and against plain formulas."""

import pytest
import torch
from torch.nn import functional

import actiontk

COUNTS = [6, 3, 1]
LABELS = torch.tensor([0] * 6 + [1] * 3 + [2])


def build(name, smoothing=0.0, **options):
    config = dict(type=name, **options)
    return actiontk.LOSSES.build(config, num_classes=3, class_counts=COUNTS, label_smoothing=smoothing)


@pytest.mark.parametrize("name, options", [("CrossEntropy", {}), ("FocalLoss", dict(gamma=0))])
def test_on_a_whole_epoch_it_is_torchs_cross_entropy(name, options):
    logits = torch.randn(10, 3)
    expected = functional.cross_entropy(logits, LABELS, label_smoothing=0.2)
    torch.testing.assert_close(build(name, 0.2, **options)(logits, LABELS), expected)
    weighted = build(name, class_weight=[1, 2, 7], **options)
    expected = functional.cross_entropy(logits, LABELS, torch.tensor([1.0, 2, 7]))
    torch.testing.assert_close(weighted(logits, LABELS), expected)
    halves = weighted(logits[:5], LABELS[:5]) + weighted(logits[5:], LABELS[5:])
    torch.testing.assert_close(halves / 2, expected)
    assert not weighted.state_dict()


def test_balanced_weights_give_the_mean_over_the_classes():
    logits = torch.randn(10, 3)
    by_class = [
        functional.cross_entropy(logits[label == LABELS], LABELS[label == LABELS], label_smoothing=0.1)
        for label in range(3)
    ]
    found = build("CrossEntropy", 0.1, class_weight="balanced")(logits, LABELS)
    torch.testing.assert_close(found, sum(by_class) / 3)


@pytest.mark.parametrize("counts, same_as", [([20, 11, 0], None), ([20, 10, 20], "balanced")])
def test_auto_weights_change_nothing_while_the_classes_are_about_equal(counts, same_as):
    auto, expected = (
        actiontk.LOSSES.build(
            dict(type="CrossEntropy", class_weight=kind), class_counts=counts, label_smoothing=0.1
        )
        for kind in ("auto", same_as)
    )
    logits = torch.randn(10, 3)
    assert auto(logits, LABELS).equal(expected(logits, LABELS))


@pytest.mark.parametrize("gamma", [0.5, 2])
def test_focal_loss_follows_the_paper_and_has_a_gradient_when_certain(gamma):
    logits = torch.randn(10, 3)
    logits[0, 0] = 200
    p = logits.softmax(1)[range(10), LABELS]
    loss = build("FocalLoss", gamma=gamma)(logits.requires_grad_(), LABELS)
    torch.testing.assert_close(loss, (-((1 - p) ** gamma) * p.log()).mean())
    loss.backward()
    assert logits.grad.isfinite().all()


@pytest.mark.parametrize(
    "weights, message",
    [
        ([1, 2], "2 weights, but the data has 3"),
        ([1, -1, 1], "at least 0"),
        ([0, 0, 0], "above 0"),
        ("even", "must be"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(actiontk.ConfigError, match=message):
        build("CrossEntropy", class_weight=weights)
