"""Convolutions along each joint's path in time, on bodies x channels x time x joints."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from actiontk_zoo.layers.conv import Conv, ConvNorm


class TemporalConv(Conv, nn.Conv2d):
    """A convolution over ``span`` frames. With a span of 1 it only mixes channels."""

    def __init__(
        self, in_channels: int, out_channels: int, span: int = 1, stride: int = 1, dilation: int = 1
    ) -> None:
        padding = span // 2 * dilation
        super().__init__(
            in_channels, out_channels, (span, 1), (stride, 1), (padding, 0), (dilation, 1), bias=False
        )


def temporal_conv_norm(in_channels: int, out_channels: int, span: int = 1, stride: int = 1) -> ConvNorm:
    """Return a temporal convolution and batch normalisation."""
    return ConvNorm(TemporalConv(in_channels, out_channels, span, stride), nn.BatchNorm2d(out_channels))


def shortcut(in_channels: int, out_channels: int, stride: int = 1) -> nn.Module:
    """Return a residual connection, which projects only where the shape changes."""
    if stride == 1 and in_channels == out_channels:
        return nn.Identity()
    return temporal_conv_norm(in_channels, out_channels, stride=stride)


class MultiScaleTemporal(nn.Module):
    """Narrow branches side by side: a convolution at each dilation, max pooling, and one that only mixes.

    The branches' 1x1 reductions run as one convolution. The output is normalised.
    """

    def __init__(self, channels: int, span: int, dilations: Sequence[int], stride: int) -> None:
        super().__init__()
        narrow = channels // (len(dilations) + 2)
        first = channels - narrow * (len(dilations) + 1)  # It takes the channels that are left over.
        self.widths = [first] + [narrow] * len(dilations)
        self.reduce = temporal_conv_norm(channels, sum(self.widths))
        self.branches = nn.ModuleList(
            TemporalConv(width, width, span, stride, dilation)
            for width, dilation in zip(self.widths, dilations, strict=False)
        )
        self.branches.append(nn.MaxPool2d((3, 1), (stride, 1), (1, 0)))
        self.plain = TemporalConv(channels, narrow, 1, stride)
        self.norm = nn.BatchNorm2d(channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Return the same channels, with the frames divided by the stride."""
        parts = functional.relu_(self.reduce(x)).split(self.widths, dim=1)
        outputs = []
        for branch, part in zip(self.branches, parts, strict=True):
            outputs.append(branch(part.contiguous(memory_format=torch.channels_last)))
        outputs.append(self.plain(x))
        out: torch.Tensor = self.norm(torch.cat(outputs, dim=1))
        return out
