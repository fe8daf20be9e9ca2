"""ST-GCN (Yan et al. 2018), and SV-GCN's skeleton stream, which adds non-local blocks to it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from actiontk import Layout
from actiontk_zoo.backbones.skeleton import SkeletonBackbone
from actiontk_zoo.checks import at_least
from actiontk_zoo.layers.graph import GraphConv, spatial_partitions
from actiontk_zoo.layers.non_local import NonLocal


class TemporalConv(nn.Sequential):
    """A convolution along each joint's path in time, and batch normalisation."""

    def __init__(self, in_channels: int, out_channels: int, span: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_channels, out_channels, (span, 1), (stride, 1), (span // 2, 0), bias=False)
        self.norm = nn.BatchNorm2d(out_channels)


class STGCNBlock(nn.Module):
    """A graph convolution, a temporal convolution and a residual connection."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        partitions: torch.Tensor,
        span: int,
        stride: int,
        residual: bool,
    ) -> None:
        super().__init__()
        self.graph = GraphConv(in_channels, out_channels, partitions)
        self.norm = nn.BatchNorm2d(out_channels)
        self.temporal = TemporalConv(out_channels, out_channels, span, stride)
        self.shortcut: nn.Module | None = None
        if residual:
            same = stride == 1 and in_channels == out_channels
            self.shortcut = nn.Identity() if same else TemporalConv(in_channels, out_channels, 1, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map bodies x channels x time x joints to the same axes."""
        y = self.temporal(functional.relu_(self.norm(self.graph(x))))
        return functional.relu_(y if self.shortcut is None else y.add_(self.shortcut(x)))


class STGCN(SkeletonBackbone):
    """Spatial-temporal graph convolutional network for skeletons.

    Args:
        width: Channels of the first stage. Each later stage doubles them and halves the frames.
        depths: Blocks in each stage.
        temporal_kernel: Frames that a temporal convolution spans.
        non_local: The blocks, counted from 1, that a non-local block follows. (2, 2) puts two after the second.
    """

    def __init__(
        self,
        in_channels: int,
        layout: Layout,
        width: int = 64,
        depths: Sequence[int] = (4, 3, 3),
        temporal_kernel: int = 9,
        non_local: Sequence[int] = (),
    ) -> None:
        super().__init__(in_channels, layout)
        at_least(1, width=width, depths=min(depths, default=0), temporal_kernel=temporal_kernel)
        if temporal_kernel % 2 == 0:
            raise ValueError(f"temporal_kernel must be odd, not {temporal_kernel}")
        if not all(1 <= place <= sum(depths) for place in non_local):
            raise ValueError(f"non_local must name blocks from 1 to {sum(depths)}, not {tuple(non_local)}")
        partitions = spatial_partitions(layout)
        stages = [stage for stage, depth in enumerate(depths) for _ in range(depth)]
        for index, stage in enumerate(stages):
            channels = width * 2**stage
            stride = 2 if index > 0 and stages[index - 1] != stage else 1
            self.blocks.append(
                STGCNBlock(in_channels, channels, partitions, temporal_kernel, stride, index > 0)
            )
            self.blocks.extend(
                nn.Sequential(*(NonLocal(channels) for place in non_local if place == index + 1))
            )
            in_channels = channels


class NonLocalSTGCN(STGCN):
    """ST-GCN with attention between all joints of all frames: SV-GCN's skeleton stream.

    It takes STGCN's options. By default two non-local blocks follow the second block, the paper's best place.
    """

    def __init__(
        self, in_channels: int, layout: Layout, non_local: Sequence[int] = (2, 2), **options: Any
    ) -> None:
        super().__init__(in_channels, layout, non_local=non_local, **options)
