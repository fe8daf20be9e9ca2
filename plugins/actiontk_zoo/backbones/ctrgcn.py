"""CTR-GCN (Chen et al. 2021)."""

from collections.abc import Sequence

import torch
from torch import nn

from actiontk import Layout
from actiontk.utils import at_least
from actiontk_zoo.backbones.skeleton import SkeletonBackbone, stage_blocks
from actiontk_zoo.layers.conv import convolution
from actiontk_zoo.layers.temporal import MultiScaleTemporal
from actiontk_zoo.mmaction.ctrgcn import convert_ctrgcn


class PointwiseConv(nn.Conv2d):
    """A 1x1 convolution with torch's initial weights and a bias, which avoids torch's slow CPU kernel."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(in_channels, out_channels, 1)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """Mix the channels."""
        return convolution(input, self.weight, self.bias)


class RefinedGraphConv(nn.Module):
    """A graph convolution in which each channel of each body refines a shared graph, then normalisation.

    For subset k the graph is ``A_k + alpha * refine_k(tanh(query_k(x)[target] - key_k(x)[source]))``, where
    query and key see the mean over time. They are linear, so the mean is taken first.
    """

    def __init__(self, in_channels: int, out_channels: int, partitions: torch.Tensor) -> None:
        super().__init__()
        subsets = len(partitions)
        relations = max(8, in_channels // 8)
        self.shared = nn.Parameter(partitions.clone())  # subsets x source x target
        self.alpha = nn.Parameter(torch.zeros(()))
        self.embed = nn.Linear(in_channels, 2 * subsets * relations)  # queries and keys
        self.refine = nn.Parameter(torch.empty(subsets, out_channels, relations + 1))  # The last is a bias.
        nn.init.uniform_(self.refine, -(relations**-0.5), relations**-0.5)
        self.values = PointwiseConv(in_channels, subsets * out_channels)
        self.norm = nn.BatchNorm2d(out_channels)
        nn.init.constant_(self.norm.weight, 1e-6)  # The block starts as its residual connection.

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map bodies x channels x time x joints to the same with other channels."""
        graphs = self._graphs(x)
        values = self.values(x).unflatten(1, (len(graphs), -1)).transpose(0, 1)
        gathered = (values @ graphs).sum(0)
        out: torch.Tensor = self.norm(gathered.contiguous(memory_format=torch.channels_last))
        return out

    def _graphs(self, x: torch.Tensor) -> torch.Tensor:
        """Return subsets x bodies x channels x source joint x target joint."""
        bodies, _, _, joints = x.shape
        embedded = self.embed(x.movedim(1, -1).mean(1))
        query, key = embedded.view(bodies, joints, 2, len(self.refine), -1).unbind(2)
        relations = (
            query[:, None] - key[:, :, None]
        ).tanh()  # bodies x source x target x subsets x relations

        # The bias and the shared graph join as two more relations, so the large result is made only once.
        ones = torch.ones_like(relations[..., :1])
        shared = ones * self.shared.permute(1, 2, 0)[..., None]
        terms = torch.cat([relations, ones, shared], dim=-1).permute(3, 0, 4, 1, 2).flatten(3)
        factors = torch.cat([self.alpha * self.refine, torch.ones_like(self.refine[..., :1])], dim=-1)
        return torch.unflatten(factors[:, None] @ terms, 3, (joints, joints))


class CTRGCN(SkeletonBackbone):
    """Channel-wise topology refinement: each channel has a graph of its own, which depends on the clip.

    Args:
        width: Channels of the first stage. Each later stage doubles them and halves the frames.
        depths: Blocks in each stage.
        non_local: The blocks, from 1, that a non-local block follows.
        blocks: Each block's channels and stride in time, in place of width and depths.
        body_slots: Normalise each of this many body slots with its own statistics. That is slower.
        temporal_relu: Rectify the temporal branches before the residual is added, as PYSKL does.
    """

    graph_residual = True
    convert = staticmethod(convert_ctrgcn)

    def __init__(
        self,
        in_channels: int,
        layout: Layout,
        width: int = 64,
        depths: Sequence[int] = (4, 3, 3),
        non_local: Sequence[int] = (),
        blocks: Sequence[tuple[int, int]] | None = None,
        body_slots: int | None = None,
        temporal_relu: bool = False,
    ) -> None:
        blocks = blocks or stage_blocks(width, depths)
        at_least(4, width=min(channels for channels, _ in blocks))
        self.temporal_relu = temporal_relu
        super().__init__(in_channels, layout, blocks, non_local, body_slots)

    def graph_layer(self, in_channels: int, out_channels: int, partitions: torch.Tensor) -> nn.Module:
        """Convolve over a graph for each channel."""
        return RefinedGraphConv(in_channels, out_channels, partitions)

    def temporal_layer(self, channels: int, stride: int) -> nn.Module:
        """Run four branches."""
        branches = MultiScaleTemporal(channels, span=5, dilations=(1, 2), stride=stride)
        if not self.temporal_relu:
            return branches
        # This is ReLU. Its gradient needs no output, to which the block adds the residual in place.
        return nn.Sequential(branches, nn.Threshold(0, 0))
