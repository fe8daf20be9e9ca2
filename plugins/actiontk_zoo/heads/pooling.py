"""Heads that pool each feature map, and classify the result with one linear layer."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from torch import nn

from actiontk import VIDEO_AXES, Head, MapShape
from actiontk.utils import at_least
from actiontk_zoo.layers.video import average_pool


class PoolingHead(Head):
    """Dropout and a linear layer, on ``bins`` pooled values for each channel of each map."""

    def __init__(
        self, features: Sequence[MapShape], bins: Sequence[int], num_classes: int, dropout: float
    ) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.classifier = nn.Linear(
            sum(shape.channels * count for shape, count in zip(features, bins, strict=True)), num_classes
        )
        nn.init.normal_(self.classifier.weight, std=0.01)
        nn.init.zeros_(self.classifier.bias)

    def pool(self, x: torch.Tensor) -> torch.Tensor:
        """Reduce one map to batch x values."""
        raise NotImplementedError

    def forward(self, maps: Sequence[torch.Tensor]) -> torch.Tensor:
        """Return the logits."""
        logits: torch.Tensor = self.classifier(self.dropout(torch.cat([self.pool(x) for x in maps], dim=1)))
        return logits


class AverageHead(PoolingHead):
    """Global average pooling and a linear layer. It fits every backbone."""

    def __init__(self, features: Sequence[MapShape], num_classes: int, dropout: float = 0.0) -> None:
        super().__init__(features, [1] * len(features), num_classes, dropout)

    def pool(self, x: torch.Tensor) -> torch.Tensor:
        """Average over all positions."""
        return x.movedim(1, -1).flatten(1, -2).mean(1)


class SPPHead(PoolingHead):
    """Spatial pyramid pooling: the same number of features from frames of any size.

    Args:
        levels: Each level divides the frame into this many bins a side.
        temporal_levels: Each divides time into this many bins, at every spatial level. The paper has (1,).
        pooling: How a bin is reduced.
    """

    axes = VIDEO_AXES

    def __init__(
        self,
        features: Sequence[MapShape],
        num_classes: int,
        levels: Sequence[int] = (3, 2, 1),
        temporal_levels: Sequence[int] = (1,),
        pooling: Literal["average", "max"] = "average",
        dropout: float = 0.0,
    ) -> None:
        at_least(1, levels=min(levels, default=0), temporal_levels=min(temporal_levels, default=0))
        bins = sum(temporal_levels) * sum(side**2 for side in levels)
        super().__init__(features, [bins] * len(features), num_classes, dropout)
        self.levels, self.temporal_levels, self.pooling = levels, temporal_levels, pooling

    def pool(self, x: torch.Tensor) -> torch.Tensor:
        """Pool into every grid. Bins overlap where a side does not divide evenly."""
        spans = [self._reduce(x.movedim(1, -1), 1, bins) for bins in self.temporal_levels]
        grids = [self._reduce(self._reduce(span, 2, side), 3, side) for span in spans for side in self.levels]
        return torch.cat([grid.movedim(-1, 1).flatten(1) for grid in grids], dim=1)

    def _reduce(self, x: torch.Tensor, axis: int, bins: int) -> torch.Tensor:
        """Adaptive pooling along one axis. Unlike torch's, it exports to ONNX for frames of any size."""
        size = x.shape[axis]
        place, edges = torch.arange(size, device=x.device), torch.arange(bins + 1, device=x.device) * size
        inside = ((place + 1) * bins > edges[:-1, None]) & (place * bins < edges[1:, None])  # bins x places
        rows = x.flatten(axis + 1)
        if self.pooling == "max":
            pooled = torch.where(inside[..., None], rows.unsqueeze(-3), -torch.inf).amax(-2)
        else:
            pooled = (inside / inside.sum(1, keepdim=True)).to(x.dtype) @ rows
        return torch.unflatten(pooled, -1, x.shape[axis + 1 :])


class FlattenHead(PoolingHead):
    """The plain 3D DenseNet's ending: pool time and 2x2 in space, and flatten. It needs one frame size."""

    axes = VIDEO_AXES
    fixed_size = True

    def __init__(self, features: Sequence[MapShape], num_classes: int, dropout: float = 0.0) -> None:
        bins = [math.prod(math.ceil(side / 2) for side in shape.size[1:]) for shape in features]
        super().__init__(features, bins, num_classes, dropout)

    def pool(self, x: torch.Tensor) -> torch.Tensor:
        """Average over time and over 2x2 windows."""
        return average_pool(x, (x.shape[2], 2, 2)).flatten(1)
