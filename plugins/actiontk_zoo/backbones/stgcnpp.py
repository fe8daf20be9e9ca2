"""ST-GCN++ (Duan et al. 2022)."""

from collections.abc import Sequence

import torch
from torch import nn

from actiontk import Layout
from actiontk.utils import at_least
from actiontk_zoo.backbones.skeleton import SkeletonBackbone, stage_blocks
from actiontk_zoo.layers.graph import GraphConv
from actiontk_zoo.layers.temporal import MultiScaleTemporal, temporal_conv_norm
from actiontk_zoo.mmaction.gcn import convert_stgcnpp


class STGCNPlusPlus(SkeletonBackbone):
    """ST-GCN with a freely learned graph and narrow temporal branches: half the size, and more accurate.

    Args:
        width: Channels of the first stage. Each later stage doubles them and halves the frames.
        depths: Blocks in each stage.
        non_local: The blocks, from 1, that a non-local block follows.
        blocks: Each block's channels and stride in time, in place of width and depths.
        body_slots: Normalise each of this many body slots with its own statistics. That is slower.
    """

    graph_residual = True
    convert = staticmethod(convert_stgcnpp)

    def __init__(
        self,
        in_channels: int,
        layout: Layout,
        width: int = 64,
        depths: Sequence[int] = (4, 3, 3),
        non_local: Sequence[int] = (),
        blocks: Sequence[tuple[int, int]] | None = None,
        body_slots: int | None = None,
    ) -> None:
        blocks = blocks or stage_blocks(width, depths)
        at_least(6, width=min(channels for channels, _ in blocks))
        super().__init__(in_channels, layout, blocks, non_local, body_slots)

    def graph_layer(self, in_channels: int, out_channels: int, partitions: torch.Tensor) -> nn.Module:
        """Convolve over a graph that starts as the bones, and may come to join any two joints."""
        return GraphConv(in_channels, out_channels, partitions, free=True)

    def temporal_layer(self, channels: int, stride: int) -> nn.Module:
        """Run six branches, and mix them."""
        branches = MultiScaleTemporal(channels, span=3, dilations=(1, 2, 3, 4), stride=stride)
        return nn.Sequential(branches, nn.ReLU(inplace=True), temporal_conv_norm(channels, channels))
