"""The base of the losses that can weigh each class."""

from collections.abc import Sequence
from typing import Literal

import torch

from actiontk import Loss
from actiontk.utils import at_least

ClassWeight = Sequence[float] | Literal["balanced", "auto"] | None
_IMBALANCE = 2  # From this ratio of the largest class to the smallest, "auto" is "balanced".


class ClassWeightedLoss(Loss):
    """Multiplies each row's loss by the weight of its class.

    The weights are scaled to a mean of 1 over an epoch. torch scales them batch by batch, which would make
    the result depend on how a batch is divided among processes.
    """

    weight: torch.Tensor | None

    def __init__(self, class_counts: Sequence[int], class_weight: ClassWeight) -> None:
        super().__init__()
        self.register_buffer("weight", _scaled_weights(class_counts, class_weight), persistent=False)

    def weighted_mean(self, losses: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Average the rows' losses."""
        return (losses if self.weight is None else losses * self.weight[labels]).mean()


def _scaled_weights(counts: Sequence[int], class_weight: ClassWeight) -> torch.Tensor | None:
    """Return the weights, or None if all are equal."""
    if class_weight == "auto":
        smallest = min(count for count in counts if count)
        class_weight = "balanced" if max(counts) >= _IMBALANCE * smallest else None
    if class_weight is None:
        return None
    weights = [1 / max(count, 1) for count in counts] if class_weight == "balanced" else list(class_weight)
    if len(weights) != len(counts):
        raise ValueError(f"class_weight has {len(weights)} weights, but the data has {len(counts)} classes")
    at_least(0, class_weight=min(weights))
    mean = sum(weight * count for weight, count in zip(weights, counts, strict=True)) / sum(counts)
    if not 0 < mean < float("inf"):
        raise ValueError("class_weight must be finite, and above 0 for some training clips")
    return torch.tensor([weight / mean for weight in weights]) if len(set(weights)) > 1 else None
