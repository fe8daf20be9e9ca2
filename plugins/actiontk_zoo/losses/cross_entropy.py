"""Cross-entropy."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from actiontk_zoo.losses.class_weight import ClassWeight, ClassWeightedLoss


class CrossEntropy(ClassWeightedLoss):
    """The usual loss for classification, and the default.

    Args:
        class_weight: A weight for each class, in the order of the classes; ``"balanced"``, with which every
            class counts alike however few clips it has; or ``"auto"``, which is ``"balanced"`` if some class
            has at most half the clips of another.
    """

    def __init__(
        self, class_counts: Sequence[int], label_smoothing: float, class_weight: ClassWeight = None
    ) -> None:
        super().__init__(class_counts, class_weight)
        self.label_smoothing = label_smoothing

    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Return the mean loss."""
        if self.weight is None:
            return functional.cross_entropy(logits, labels, label_smoothing=self.label_smoothing)
        # torch's own weights also apply to the smoothing, which would pull every clip towards a rare class.
        losses = functional.cross_entropy(
            logits, labels, reduction="none", label_smoothing=self.label_smoothing
        )
        return self.weighted_mean(losses, labels)
