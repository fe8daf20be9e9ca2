"""The check of a loss."""

import torch

from actiontk.models.loss import Loss
from actiontk.plugins.registries import LOSSES
from actiontk.testing.common import Component, config_of, require

_ROWS_OF_A_CLASS = 4
_CONFIDENT = 200.0  # A logit at which float32 probabilities are exactly 0 and 1.


def check_loss(loss: Component, num_classes: int = 3) -> None:
    """Check a loss on random logits. ``num_classes`` is for a loss with an option for each class."""
    counts = [10 * (label + 1) for label in range(num_classes)]
    built = LOSSES.build(config_of(loss), num_classes=num_classes, class_counts=counts, label_smoothing=0.0)
    require(
        not any(weight.requires_grad for weight in built.parameters()),
        "It has weights, which would be neither trained nor saved. Put them in a head.",
    )
    labels = torch.arange(num_classes).repeat(_ROWS_OF_A_CLASS)
    logits = torch.randn(len(labels), num_classes, generator=torch.Generator().manual_seed(0))
    right = torch.eye(num_classes)[labels]
    wrong = right.roll(1, dims=1)

    whole = _value(built, logits, labels, "random logits")
    _value(built, _CONFIDENT * right, labels, "very confident, right answers")
    _value(built, _CONFIDENT * wrong, labels, "very confident, wrong answers")
    require(
        _value(built, logits + 4 * right, labels) < _value(built, logits + 4 * wrong, labels),
        "Right answers must have a lower loss than wrong ones.",
    )
    rows = zip(logits.split(1), labels.split(1), strict=True)
    mean = sum(_value(built, row, label, "one row") for row, label in rows) / len(labels)
    require(
        abs(mean - whole) <= 1e-4 * abs(whole),
        "It must be a mean over the rows, or the result depends on how processes divide a batch.",
    )
    _check_buffers(built)


def _value(loss: Loss, logits: torch.Tensor, labels: torch.Tensor, case: str = "sure answers") -> float:
    """Return the loss, which must leave its inputs alone and have a finite gradient."""
    leaf = logits.clone().requires_grad_()
    given_logits, given_labels = leaf.clone(), labels.clone()
    value = loss(given_logits, given_labels)
    require(isinstance(value, torch.Tensor) and value.ndim == 0, "It must return a tensor of one number.")
    require(
        torch.equal(given_logits, logits) and torch.equal(given_labels, labels),
        "It changed the logits or the labels that it was given.",
    )
    require(value.requires_grad, "No gradient reaches the logits.")
    (gradient,) = torch.autograd.grad(value, leaf)
    require(
        bool(value.isfinite() & gradient.isfinite().all()), f"It or its gradient is not finite for {case}."
    )
    return float(value.detach())


def _check_buffers(loss: Loss) -> None:
    """Only buffers move to a GPU with the loss. A tensor of one number works on any device."""
    for module in loss.modules():
        for name, value in vars(module).items():
            require(
                not isinstance(value, torch.Tensor) or value.ndim == 0,
                f"Its tensor {name} would stay on the CPU. Hold it with register_buffer.",
            )
