"""A linear head on statistics over time, for frozen features and little data."""

import math
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import nn
from torch.nn import functional

from actiontk import Head, MapShape
from actiontk.utils import at_least, suggest

_LENGTH = 10.0  # The typical length of the classifier's input. A learning rate then suits any features.
_LEAST_MOMENTUM = 0.005
_TINY = 1e-12

# Each maps batch x time x channels to batch x channels.
STATISTICS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "mean": lambda x: x.mean(1),
    "deviation": lambda x: ((x - x.mean(1, keepdim=True)).square().mean(1) + _TINY).sqrt(),
    "max": lambda x: x.amax(1),
    "min": lambda x: x.amin(1),
    "change": lambda x: (x[:, 1:] - x[:, :-1]).abs().sum(1) / x.shape[1],
}


class StatisticsHead(Head):
    """A linear layer on each channel's statistics over time, and on its slowest cosines.

    The cosines keep the order of events, and so tell sitting down from standing up. Every map counts alike,
    whatever its size and scale.

    Args:
        cosines: How many. The first compares the clip's start with its end, and each next one counts less.
        dropout: The share of the statistics that is dropped in training.
        statistics: How much each of mean, deviation, max, min and change (from frame to frame) counts. By
            default the first two, alike.
        same_length: Bring every clip's statistics to one length, so that an unusual one is no surer.
    """

    axes = ("time",)
    scales: torch.Tensor

    def __init__(
        self,
        features: Sequence[MapShape],
        num_classes: int,
        cosines: int = 3,
        dropout: float = 0.0,
        statistics: Mapping[str, float] | None = None,
        same_length: bool = False,
    ) -> None:
        super().__init__()
        at_least(0, cosines=cosines)
        statistics = statistics or {"mean": 1.0, "deviation": 1.0}
        for name, share in statistics.items():
            if name not in STATISTICS:
                raise ValueError(f"there is no statistic {name!r}. {suggest(name, STATISTICS)}")
            at_least(0, **{name: share})
        self.statistics = [name for name in STATISTICS if statistics.get(name)]
        self.cosines, self.same_length = cosines, same_length
        shares = torch.tensor(
            [
                *(float(statistics[name]) for name in self.statistics),
                *(0.5 / order for order in range(1, cosines + 1)),
            ]
        )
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
        out = torch.cat(pooled, dim=2).flatten(1)
        if self.same_length:
            out = _LENGTH * functional.normalize(out, eps=1.0)  # What is next to nothing stays so.
        logits: torch.Tensor = self.classifier(self.dropout(out))
        return logits

    def pool(self, x: torch.Tensor) -> torch.Tensor:
        """Map batch x channels x time to batch x statistics x channels."""
        x = x.float().transpose(1, 2)
        time = x.shape[1]
        rows = [STATISTICS[name](x).unsqueeze(1) for name in self.statistics]
        centred = x - x.mean(1, keepdim=True)
        phases = (torch.arange(time, device=x.device) + 0.5) * math.pi / time
        waves = torch.cos(torch.arange(1, self.cosines + 1, device=x.device)[:, None] * phases)
        return torch.cat([*rows, (waves @ centred).float() / time], dim=1)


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
