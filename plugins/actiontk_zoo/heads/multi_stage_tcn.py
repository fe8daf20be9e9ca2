"""A multi-stage temporal convolutional network (Abu Farha and Gall 2019), which labels each moment."""

from collections.abc import Sequence

import torch
from torch import nn

from actiontk import Head, MapShape
from actiontk.utils import at_least


class DilatedStage(nn.Module):
    """Residual layers whose dilation doubles, and a classifier."""

    def __init__(self, in_channels: int, width: int, depth: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.stem = nn.Conv1d(in_channels, width, 1)
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(width, width, 3, padding=2**level, dilation=2**level, bias=False),
                nn.BatchNorm1d(width),
                nn.ReLU(),
                nn.Conv1d(width, width, 1),
                nn.Dropout(dropout),
            )
            for level in range(depth)
        )
        self.classifier = nn.Conv1d(width, outputs, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map batch x channels x time to batch x outputs x time."""
        x = self.stem(x)
        for layer in self.layers:
            x = x + layer(x)
        logits: torch.Tensor = self.classifier(x)
        return logits


class MultiStageTCN(Head):
    """Dilated convolutions over time, for the timeline task. Each later stage refines the one before.

    Args:
        width: Channels of the first stage. The others have half as many.
        depth: Layers in a stage. A stage sees 2 ** depth moments to each side.
        stages: The number of stages.
        dropout: After each layer. The input gets half as much.
    """

    axes = ("time",)
    task = "timeline"

    def __init__(
        self,
        features: Sequence[MapShape],
        num_classes: int,
        width: int = 64,
        depth: int = 4,
        stages: int = 2,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        at_least(1, depth=depth, stages=stages)
        at_least(2, width=width)
        channels = sum(shape.channels for shape in features)
        outputs = num_classes + 1  # The last is "no action".
        self.norm = nn.BatchNorm1d(channels)
        self.dropout = nn.Dropout(dropout / 2)
        self.first = DilatedStage(channels, width, depth, outputs, dropout)
        self.later = nn.ModuleList(
            DilatedStage(outputs, width // 2, depth, outputs, dropout) for _ in range(stages - 1)
        )

    def forward(self, maps: Sequence[torch.Tensor]) -> torch.Tensor:
        """Return batch x stages x time x outputs."""
        x = self.dropout(self.norm(torch.cat(list(maps), dim=1)))
        logits = [self.first(x)]
        for stage in self.later:
            logits.append(stage(logits[-1].softmax(1)))
        return torch.stack(logits, dim=1).transpose(2, 3)
