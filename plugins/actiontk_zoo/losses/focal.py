"""Focal loss (Lin et al., 2017), with a softmax over the classes."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from actiontk.utils import at_least
from actiontk_zoo.losses.class_weight import ClassWeight, ClassWeightedLoss

_TINY = 1e-12  # A power below 1 has no finite gradient at 0.


class FocalLoss(ClassWeightedLoss):
    """Cross-entropy in which the clips that are already recognised count less.

    Args:
        gamma: A clip's loss is multiplied by (1 - p) ** gamma, where p is its true class's probability.
        class_weight: As for ``CrossEntropy``. This is the paper's alpha.
    """

    def __init__(
        self,
        class_counts: Sequence[int],
        label_smoothing: float,
        gamma: float = 2.0,
        class_weight: ClassWeight = None,
    ) -> None:
        super().__init__(class_counts, class_weight)
        at_least(0, gamma=gamma)
        self.label_smoothing = label_smoothing
        self.gamma = gamma

    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Return the mean loss."""
        log_probabilities = functional.log_softmax(logits, dim=1)
        doubt = (-log_probabilities.expm1()).clamp(min=_TINY)
        by_class = -(doubt**self.gamma) * log_probabilities
        own = by_class.gather(1, labels[:, None])[:, 0]
        return self.weighted_mean(own.lerp(by_class.mean(1), self.label_smoothing), labels)
