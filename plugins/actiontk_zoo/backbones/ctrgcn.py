"""CTR-GCN (Chen et al. 2021)."""

from collections.abc import Sequence

import torch
from torch import nn

from actiontk import Layout
from actiontk.utils import at_least
from actiontk_zoo.backbones.skeleton import SkeletonBackbone
from actiontk_zoo.layers.conv import convolution
from actiontk_zoo.layers.temporal import MultiScaleTemporal


class RefinedGraphConv(nn.Module):
    """A graph convolution in which each channel of each body refines a shared graph, then normalisation.

    For subset k the graph is ``A_k + alpha * refine_k(tanh(query_k(x)[target] - key_k(x)[source]))``, where
    query and key see the mean over time. They are linear, so the mean is taken first.
    """

    def __init__(self, in_channels: int, out_channels: int, partitions: torch.Tensor) -> None:
        super().__init__()
        subsets, relations = len(partitions), max(8, in_channels // 8)
        self.shared = nn.Parameter(partitions.clone())  # subsets x source x target
        self.alpha = nn.Parameter(torch.zeros(()))
        self.embed = nn.Linear(in_channels, 2 * subsets * relations)  # queries and keys
        self.refine = nn.Parameter(torch.empty(subsets, out_channels, relations + 1))  # The last is a bias.
        nn.init.uniform_(self.refine, -(relations**-0.5), relations**-0.5)
        self.values = nn.Conv2d(in_channels, subsets * out_channels, 1)
        self.norm = nn.BatchNorm2d(out_channels)
        nn.init.constant_(self.norm.weight, 1e-6)  # The block starts as its residual connection.

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map bodies x channels x time x joints to the same with other channels."""
        bodies, _, _, joints = x.shape
        subsets = len(self.refine)
        query, key = self.embed(x.movedim(1, -1).mean(1)).view(bodies, joints, 2, subsets, -1).unbind(2)
        # bodies x source x target x subsets x relations
        relations = (query[:, None] - key[:, :, None]).tanh()
        # Alpha, the bias and the shared graph join the product as factors, so the large result is made once.
        ones = torch.ones_like(relations[..., :1])
        terms = torch.cat([relations, ones, ones * self.shared.permute(1, 2, 0)[..., None]], dim=-1)
        factors = torch.cat([self.alpha * self.refine, torch.ones_like(self.refine[..., :1])], dim=-1)
        # subsets x bodies x channels x edges
        graphs = factors[:, None] @ terms.permute(3, 0, 4, 1, 2).flatten(3)
        values = (
            convolution(x, self.values.weight, self.values.bias).unflatten(1, (subsets, -1)).transpose(0, 1)
        )
        y = (values @ graphs.unflatten(3, (joints, joints))).sum(0)  # bodies x channels x time x joints
        result: torch.Tensor = self.norm(y.contiguous(memory_format=torch.channels_last))
        return result


class CTRGCN(SkeletonBackbone):
    """Channel-wise topology refinement: each channel has a graph of its own, which depends on the clip.

    Args:
        width: Channels of the first stage. Each later stage doubles them and halves the frames.
        depths: Blocks in each stage.
        non_local: The blocks, from 1, that a non-local block follows.
    """

    graph_residual = True

    def __init__(
        self,
        in_channels: int,
        layout: Layout,
        width: int = 64,
        depths: Sequence[int] = (4, 3, 3),
        non_local: Sequence[int] = (),
    ) -> None:
        at_least(4, width=width)
        super().__init__(in_channels, layout, width, depths, non_local)

    def graph_layer(self, in_channels: int, out_channels: int, partitions: torch.Tensor) -> nn.Module:
        """Convolve over a graph for each channel."""
        return RefinedGraphConv(in_channels, out_channels, partitions)

    def temporal_layer(self, channels: int, stride: int) -> nn.Module:
        """Run four branches."""
        return MultiScaleTemporal(channels, span=5, dilations=(1, 2), stride=stride)
