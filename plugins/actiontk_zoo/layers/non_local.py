"""The non-local block of Wang et al. (2018)."""

import torch
from torch import nn
from torch.nn import functional


class NonLocal(nn.Module):
    """Embedded-Gaussian attention between all positions of a map, added to its input.

    It starts as the identity. Fused attention never builds the positions x positions matrix, so memory is
    linear in the number of frames.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        inner = max(1, channels // 2)
        self.embed = nn.Linear(channels, 3 * inner)  # theta, phi and g
        self.project = nn.Linear(inner, channels, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        nn.init.zeros_(self.norm.weight)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map bodies x channels x time x joints to the same shape."""
        positions = x.permute(0, 2, 3, 1).flatten(1, 2)[:, None]  # bodies x 1 head x positions x channels
        theta, phi, g = self.embed(positions).chunk(3, dim=-1)
        attended = functional.scaled_dot_product_attention(theta, phi, g)[:, 0]
        update = self.project(attended).unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)
        out: torch.Tensor = x + self.norm(update)
        return out
