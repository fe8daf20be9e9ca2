"""A linear head on statistics over time, for frozen features and little data."""

import math
from collections.abc import Sequence

import torch
from torch import nn

from actiontk import Head, MapShape
from actiontk.utils import at_least

_LENGTH = 10.0  # The typical length of the classifier's input. A learning rate then suits any features.
_LEAST_MOMENTUM = 0.005
_TINY = 1e-12


class StatisticsHead(Head):
    """A linear layer on each channel's mean and deviation over time, and on its slowest cosines.

    The cosines keep the order of events, and so tell sitting down from standing up. Every map counts alike,
    whatever its size and scale.

    Args:
        cosines: How many. The first compares the clip's start with its end, and each next one counts less.
        dropout: The share of the statistics that is dropped in training.
    """

    axes = ("time",)
    scales: torch.Tensor

    def __init__(
        self, features: Sequence[MapShape], num_classes: int, cosines: int = 3, dropout: float = 0.0
    ) -> None:
        super().__init__()
        at_least(0, cosines=cosines)
        self.cosines = cosines
        shares = torch.tensor([1.0, 1.0, *(0.5 / order for order in range(1, cosines + 1))])
        scales = _LENGTH * (shares / shares.sum() / len(features)).sqrt()
        self.register_buffer("scales", scales[:, None], persistent=False)
        self.norms = nn.ModuleList(RunningNorm(len(shares), shape.channels) for shape in features)
        self.dropout = nn.Dropout(dropout)
        self.classifier = nn.Linear(len(shares) * sum(shape.channels for shape in features), num_classes)
        nn.init.zeros_(self.classifier.weight)
        nn.init.zeros_(self.classifier.bias)

    def forward(self, maps: Sequence[torch.Tensor]) -> torch.Tensor:
        """Return the logits."""
        pooled = [norm(self.pool(x)) * self.scales for norm, x in zip(self.norms, maps, strict=True)]
        logits: torch.Tensor = self.classifier(self.dropout(torch.cat(pooled, dim=2).flatten(1)))
        return logits

    def pool(self, x: torch.Tensor) -> torch.Tensor:
        """Map batch x channels x time to batch x statistics x channels."""
        x = x.float().transpose(1, 2)
        time = x.shape[1]
        mean = x.mean(1, keepdim=True)
        centred = x - mean
        deviation = (centred.square().mean(1, keepdim=True) + _TINY).sqrt()
        phases = (torch.arange(time, device=x.device) + 0.5) * math.pi / time
        waves = torch.cos(torch.arange(1, self.cosines + 1, device=x.device)[:, None] * phases)
        return torch.cat([mean, deviation, (waves @ centred).float() / time], dim=1)


class RunningNorm(nn.Module):
    """Centres each row of statistics and brings it to a length of about 1, by all the batches so far.

    Unlike batch normalisation it works on batches of one. It also does not blow up a channel that hardly
    varies, since the row's mean variance is added to each channel's own.
    """

    mean: torch.Tensor
    variance: torch.Tensor
    clips: torch.Tensor

    def __init__(self, rows: int, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(rows, channels))
        self.register_buffer("variance", torch.zeros(rows, channels))
        self.register_buffer("clips", torch.zeros(()))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Normalise batch x rows x channels."""
        if self.training:
            self._update(x.detach())
        typical = self.variance.mean(1, keepdim=True)
        softened = self.variance + typical + _TINY
        squared_length = (self.variance / softened).sum(1, keepdim=True)
        # A row that varied in training only by rounding says nothing, whatever it holds later.
        varies = typical > _TINY * (1 + self.mean.square().mean())
        return (x - self.mean) * torch.where(varies, (softened * squared_length).rsqrt(), 0)

    def _update(self, x: torch.Tensor) -> None:
        self.clips += len(x)
        share = (len(x) / self.clips).clamp(min=_LEAST_MOMENTUM)
        shift = x.mean(0) - self.mean
        self.variance.lerp_(x.var(0, correction=0), share).add_(share * (1 - share) * shift.square())
        self.mean.add_(share * shift)
