"""ST-GCN (Yan et al. 2018), and SV-GCN's skeleton stream, which adds non-local blocks to it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from actiontk import Layout
from actiontk_zoo.backbones.skeleton import SkeletonBackbone, stage_blocks
from actiontk_zoo.layers.graph import GraphConv
from actiontk_zoo.layers.temporal import temporal_conv_norm
from actiontk_zoo.mmaction.gcn import convert_stgcn


class STGCN(SkeletonBackbone):
    """Spatial-temporal graph convolutional network for skeletons.

    Args:
        width: Channels of the first stage. Each later stage doubles them and halves the frames.
        depths: Blocks in each stage.
        temporal_kernel: Frames that a temporal convolution spans.
        non_local: The blocks, from 1, that a non-local block follows. (2, 2) puts two after the second.
        blocks: Each block's channels and stride in time, in place of width and depths.
        body_slots: Normalise each of this many body slots with its own statistics. That is slower.
    """

    convert = staticmethod(convert_stgcn)

    def __init__(
        self,
        in_channels: int,
        layout: Layout,
        width: int = 64,
        depths: Sequence[int] = (4, 3, 3),
        temporal_kernel: int = 9,
        non_local: Sequence[int] = (),
        blocks: Sequence[tuple[int, int]] | None = None,
        body_slots: int | None = None,
    ) -> None:
        if temporal_kernel < 1 or temporal_kernel % 2 == 0:
            raise ValueError(f"temporal_kernel must be odd and positive, not {temporal_kernel}")
        self.temporal_kernel = temporal_kernel
        blocks = blocks or stage_blocks(width, depths)
        super().__init__(in_channels, layout, blocks, non_local, body_slots)

    def graph_layer(self, in_channels: int, out_channels: int, partitions: torch.Tensor) -> nn.Module:
        """Convolve over the bones, each with a learned importance."""
        return GraphConv(in_channels, out_channels, partitions)

    def temporal_layer(self, channels: int, stride: int) -> nn.Module:
        """Convolve over time with one wide kernel."""
        return temporal_conv_norm(channels, channels, self.temporal_kernel, stride)


class NonLocalSTGCN(STGCN):
    """ST-GCN with attention between all joints of all frames: SV-GCN's skeleton stream.

    It takes STGCN's options. By default two non-local blocks follow the second block, the paper's best place.
    """

    def __init__(
        self, in_channels: int, layout: Layout, non_local: Sequence[int] = (2, 2), **options: Any
    ) -> None:
        super().__init__(in_channels, layout, non_local=non_local, **options)
