"""Graph convolution over a skeleton's joints."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from actiontk import Layout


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
    """``sum over k of (W_k x + b_k)(A_k * M_k)``, where ``M`` is a learned importance of each edge.

    Neighbours are gathered first, by one matrix product, and then mixed by one 1x1 convolution. Both read
    and write channels-last memory, so nothing is transposed.
    """

    partitions: torch.Tensor

    def __init__(self, in_channels: int, out_channels: int, partitions: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("partitions", partitions.clone())
        self.importance = nn.Parameter(torch.ones_like(partitions))
        self.mix = nn.Conv2d(len(partitions) * in_channels, out_channels, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(len(partitions), out_channels))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map bodies x channels x time x joints to the same with other channels."""
        bodies, channels, frames, joints = x.shape
        graph = self.partitions * self.importance  # subsets x source x target
        gather = graph.permute(2, 0, 1).flatten(0, 1).to(x.dtype)  # (target subsets) x source
        poses = x.permute(0, 2, 3, 1).reshape(-1, joints, channels)
        gathered = torch.bmm(gather.expand(poses.shape[0], -1, -1), poses)
        gathered = gathered.view(bodies, frames, joints, -1).permute(0, 3, 1, 2)
        bias = self.bias.T @ graph.sum(1)  # channels x joints
        return functional.conv2d(gathered, self.mix.weight).add_(bias.T.contiguous().T[:, None])
