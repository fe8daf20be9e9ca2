"""What a loss is."""

from abc import ABC, abstractmethod

import torch
from torch import nn


class Loss(nn.Module, ABC):
    """Turns logits and labels into one number to minimise.

    The constructor is given ``num_classes``, ``class_counts`` (each class's clips in an epoch) and
    ``label_smoothing`` if it names them. A loss is not saved in checkpoints, so it has no trained weights.
    """

    @abstractmethod
    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Return the mean loss of float32 logits, rows x classes, given each row's class number."""
