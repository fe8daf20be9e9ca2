"""A ResNet for video. No layer changes the number of frames."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from actiontk_zoo.layers.video import per_frame, video_conv_norm

BLOCKS_PER_STAGE = {10: (1, 1, 1, 1), 18: (2, 2, 2, 2), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}


def temporal_shift(x: torch.Tensor) -> torch.Tensor:
    """Take an eighth of the channels from the next frame, and an eighth from the last (Lin et al. 2019)."""
    eighth = x.shape[1] // 8
    early, late, rest = x.movedim(1, -1).split([eighth, eighth, x.shape[1] - 2 * eighth], dim=-1)
    blank = torch.zeros_like(early[:, :1])
    early = torch.cat([early[:, 1:], blank], dim=1)
    late = torch.cat([blank, late[:, :-1]], dim=1)
    return torch.cat([early, late, rest], dim=-1).movedim(-1, 1)


class Stem(nn.Module):
    """A strided convolution, and at a total ``stride`` of 4 also max pooling."""

    def __init__(self, in_channels: int, width: int, span: int, stride: int) -> None:
        super().__init__()
        side = 7 if stride == 4 else 3
        self.conv = video_conv_norm(in_channels, width, (span, side, side), stride=2)
        self.pools = stride == 4

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map batch x channels x time x height x width to smaller frames."""
        out = self.conv(x)
        if not self.pools:
            return functional.relu_(out)
        # Max pooling and ReLU commute, and this order has a quarter of the values to rectify.
        out = per_frame(lambda frames: functional.max_pool2d(frames, 3, stride=2, padding=1), out)
        return functional.relu(out)


class ResidualBlock(nn.Module):
    """A basic or a bottleneck block, whose first convolution spans ``span`` frames."""

    def __init__(
        self, in_channels: int, width: int, span: int, stride: int, bottleneck: bool, shift: bool
    ) -> None:
        super().__init__()
        self.out_channels = 4 * width if bottleneck else width
        if bottleneck:
            convs = [
                video_conv_norm(in_channels, width, (span, 1, 1)),
                video_conv_norm(width, width, (1, 3, 3), stride),
                video_conv_norm(width, self.out_channels, (1, 1, 1)),
            ]
        else:
            convs = [
                video_conv_norm(in_channels, width, (span, 3, 3), stride),
                video_conv_norm(width, width, (1, 3, 3)),
            ]
        nn.init.zeros_(convs[-1].norm.weight)  # Each block starts as its shortcut.
        self.convs = nn.ModuleList(convs)
        self.shift = shift
        self.shortcut: nn.Module = nn.Identity()
        if stride != 1 or in_channels != self.out_channels:
            self.shortcut = video_conv_norm(in_channels, self.out_channels, (1, 1, 1), stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Return ``relu(convs(x) + shortcut(x))``."""
        *inner, last = self.convs
        out = temporal_shift(x) if self.shift else x
        for conv in inner:
            out = functional.relu_(conv(out))
        out = last(out)
        out += self.shortcut(x)
        return functional.relu_(out)


class ResNet(nn.Sequential):
    """A stem, then a stage for each item of ``lateral``: the channels that another pathway adds to its input.

    ``spans`` gives the frames that a convolution spans, in the stem and in each stage.
    """

    def __init__(
        self,
        in_channels: int,
        width: int,
        depth: int,
        spans: Sequence[int],
        lateral: Sequence[int],
        stem_stride: int = 4,
        shift: bool = False,
    ) -> None:
        super().__init__(Stem(in_channels, width, spans[0], stem_stride))
        self.channels = [width]  # after the stem and each stage
        bottleneck = depth >= 50
        for index, extra in enumerate(lateral):
            stage = nn.Sequential()
            channels = self.channels[-1] + extra
            for position in range(BLOCKS_PER_STAGE[depth][index]):
                stride = 2 if index > 0 and position == 0 else 1
                block = ResidualBlock(channels, width * 2**index, spans[index + 1], stride, bottleneck, shift)
                stage.append(block)
                channels = block.out_channels
            self.append(stage)
            self.channels.append(channels)
