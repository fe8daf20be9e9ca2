"""Plain forms of what the peer has no counterpart for."""

from pathlib import Path

import numpy as np
import torch
from torch import nn


def parse_line_by_line(path: Path) -> np.ndarray:
    """Read the positions in a ``.skeleton`` file, as the usual scripts do."""
    with path.open() as file:
        frames = int(file.readline())
        joints = np.zeros((2, frames, 25, 3), np.float32)
        for frame in range(frames):
            for body in range(int(file.readline())):
                file.readline()
                for joint in range(int(file.readline())):
                    joints[body, frame, joint] = [float(field) for field in file.readline().split()][:3]
    return joints


class _Joined(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([x, super().forward(x)], dim=1)


def plain_densenet(depth: int, growth_rate: int) -> nn.Module:
    """Return the 3D DenseNet-BC, made of ``nn.Conv3d`` and ``torch.cat``."""

    def composite(before: int, after: int, side: int) -> list[nn.Module]:
        conv = nn.Conv3d(before, after, side, padding=side // 2, bias=False)
        return [nn.BatchNorm3d(before), nn.ReLU(inplace=True), conv]

    channels, inner = 2 * growth_rate, 4 * growth_rate
    layers: list[nn.Module] = [nn.Conv3d(3, channels, 3, padding=1, bias=False)]
    for pool in [(1, 2, 2), (2, 2, 2), None]:
        for _ in range((depth - 4) // 6):
            layers.append(_Joined(*composite(channels, inner, 1), *composite(inner, growth_rate, 3)))
            channels += growth_rate
        if pool:
            layers += [*composite(channels, channels // 2, 1), nn.AvgPool3d(pool)]
            channels //= 2
    return nn.Sequential(*layers, nn.BatchNorm3d(channels), nn.ReLU(inplace=True))
