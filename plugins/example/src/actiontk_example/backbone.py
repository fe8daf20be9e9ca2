"""A backbone: from a batch of clips to a tuple of feature maps."""

import torch
from torch import nn

from actiontk import Backbone, Layout, Skeleton


class ExampleNet(Backbone):
    """Temporal convolutions over whole poses.

    Args:
        width: Channels of each layer.
        depth: The number of layers.
    """

    accepts = Skeleton
    axes = ("body", "time")

    # actiontk works out in_channels and layout from the data. The other arguments are a config's options.
    def __init__(self, in_channels: int, layout: Layout, width: int = 32, depth: int = 2) -> None:
        super().__init__()
        if min(width, depth) < 1:
            raise ValueError("width and depth must be at least 1")
        channels = len(layout) * in_channels
        self.layers = nn.Sequential(nn.BatchNorm2d(channels))
        for _ in range(depth):
            self.layers.append(nn.Conv2d(channels, width, (1, 5), padding=(0, 2), bias=False))
            self.layers.append(nn.BatchNorm2d(width))
            self.layers.append(nn.ReLU())
            channels = width

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Map batch x bodies x time x joints x coordinates to batch x channels x bodies x time."""
        return (self.layers(x.flatten(3).movedim(-1, 1)),)
