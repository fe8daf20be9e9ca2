"""What a loss is."""

from torch import nn


class Loss(nn.Module):
    """Turns logits and targets into one number to minimise."""
