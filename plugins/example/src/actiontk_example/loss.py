"""A loss: from a batch's logits and labels to one number."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from actiontk import Loss


class ExampleLoss(Loss):
    """Cross-entropy with adjusted logits, which asks a wider margin of the rarer classes.

    Args:
        strength: 0 gives plain cross-entropy, and 1 makes up for the classes' sizes in full.
    """

    offsets: torch.Tensor

    # actiontk works out class_counts from the data. The other arguments are a config's options.
    def __init__(self, class_counts: Sequence[int], strength: float = 1.0) -> None:
        super().__init__()
        counts = torch.tensor(class_counts).clamp(min=1)
        self.register_buffer("offsets", strength * counts.log())  # A buffer moves to the GPU with the loss.

    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Return the mean loss of logits, rows x classes, given each row's class number."""
        return functional.cross_entropy(logits + self.offsets, labels)
