"""Graph convolution over a skeleton's joints."""

import numpy as np
import torch
from torch import nn

from actiontk import Layout
from actiontk_zoo.layers.temporal import TemporalConv


def spatial_partitions(layout: Layout) -> torch.Tensor:
    """Return ST-GCN's three normalised adjacency matrices: subsets x source joint x target joint.

    A joint hears from itself, from neighbours that are no nearer to the centre, and from those that are.
    The three together average over the neighbourhood.
    """
    adjacent, distance = layout.adjacency, layout.distances
    nearer = distance[:, None] < distance[None, :]
    subsets = np.stack([np.eye(len(layout)), adjacent & ~nearer, adjacent & nearer])
    return torch.tensor(subsets / subsets.sum(axis=(0, 1)), dtype=torch.float32)


class GraphConv(nn.Module):
    """``sum over k of (W_k x + b_k)(A_k * M_k)`` with learned edge weights ``M``, then normalisation.

    With ``free``, ``M`` starts as the graph and stands alone, so it can grow edges that are not bones.

    Neighbours are gathered first, by one matrix product, and then mixed by one 1x1 convolution. Both read
    and write channels-last memory, so nothing is transposed.
    """

    partitions: torch.Tensor

    def __init__(
        self, in_channels: int, out_channels: int, partitions: torch.Tensor, free: bool = False
    ) -> None:
        super().__init__()
        self.register_buffer("partitions", torch.ones_like(partitions) if free else partitions.clone())
        self.edges = nn.Parameter(partitions.clone() if free else torch.ones_like(partitions))
        self.mix = TemporalConv(len(partitions) * in_channels, out_channels)
        self.bias = nn.Parameter(torch.zeros(len(partitions), out_channels))
        self.norm = nn.BatchNorm2d(out_channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map bodies x channels x time x joints to the same with other channels."""
        bodies, channels, frames, joints = x.shape
        graph = self.partitions * self.edges  # subsets x source x target
        gather = graph.permute(2, 0, 1).flatten(0, 1).to(x.dtype)  # (target subsets) x source
        poses = x.permute(0, 2, 3, 1).reshape(-1, joints, channels)
        gathered = torch.bmm(gather.expand(poses.shape[0], -1, -1), poses)
        gathered = gathered.view(bodies, frames, joints, -1).permute(0, 3, 1, 2)
        bias = graph.sum(1).T @ self.bias  # joints x channels
        mixed = self.mix(gathered)
        if torch.onnx.is_in_onnx_export():
            # Normalising first lets the exporter fold that into the convolution.
            assert self.norm.running_var is not None
            scale = self.norm.weight * (self.norm.running_var + self.norm.eps).rsqrt()
            folded: torch.Tensor = self.norm(mixed) + (bias * scale).T[:, None]
            return folded
        mixed += bias.T[:, None]
        out: torch.Tensor = self.norm(mixed)
        return out
