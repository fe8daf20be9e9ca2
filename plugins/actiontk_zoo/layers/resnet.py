"""The stem and the stages of a ResNet for video. No layer changes the number of frames."""

import torch
from torch import nn
from torch.nn import functional

from actiontk_zoo.layers.video import ConvNorm, per_frame

BLOCKS_PER_STAGE = {10: (1, 1, 1, 1), 18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}


class Stem(nn.Module):
    """A strided convolution, and at a total ``stride`` of 4 also max pooling."""

    def __init__(self, in_channels: int, width: int, span: int, stride: int) -> None:
        super().__init__()
        side = 7 if stride == 4 else 3
        self.conv = ConvNorm(in_channels, width, (span, side, side), stride=2)
        self.pools = stride == 4

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map batch x channels x time x height x width to smaller frames."""
        if not self.pools:
            return functional.relu_(self.conv(x))
        # Max pooling and ReLU commute, and this order has a quarter of the values to rectify.
        return functional.relu(per_frame(lambda frames: functional.max_pool2d(frames, 3, 2, 1), self.conv(x)))


class ResidualBlock(nn.Module):
    """A basic or a bottleneck block, whose first convolution spans ``span`` frames."""

    def __init__(self, in_channels: int, width: int, span: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.out_channels = 4 * width if bottleneck else width
        if bottleneck:
            convs = [
                ConvNorm(in_channels, width, (span, 1, 1)),
                ConvNorm(width, width, (1, 3, 3), stride),
                ConvNorm(width, self.out_channels, (1, 1, 1)),
            ]
        else:
            convs = [ConvNorm(in_channels, width, (span, 3, 3), stride), ConvNorm(width, width, (1, 3, 3))]
        nn.init.zeros_(convs[-1].norm.weight)  # Each block starts as its shortcut.
        self.convs = nn.ModuleList(convs)
        same = stride == 1 and in_channels == self.out_channels
        self.shortcut = nn.Identity() if same else ConvNorm(in_channels, self.out_channels, (1, 1, 1), stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Return ``relu(convs(x) + shortcut(x))``."""
        *inner, last = self.convs
        y = x
        for conv in inner:
            y = functional.relu_(conv(y))
        return functional.relu_(last(y).add_(self.shortcut(x)))


class Stage(nn.Sequential):
    """Stage ``index`` (from 0) of a ResNet whose stem is ``width`` wide. All but the first halve the frames' size."""

    def __init__(self, in_channels: int, width: int, depth: int, index: int, span: int) -> None:
        super().__init__()
        for position in range(BLOCKS_PER_STAGE[depth][index]):
            stride = 2 if index > 0 and position == 0 else 1
            block = ResidualBlock(in_channels, width * 2**index, span, stride, bottleneck=depth >= 50)
            self.append(block)
            in_channels = block.out_channels
        self.out_channels = in_channels
