"""SlowFast (Feichtenhofer et al. 2019), and SV-GCN's video stream, which samples its frames by convolution."""

from typing import Any, ClassVar, Literal

import torch
from torch import nn

from actiontk import Backbone, Clip, Video
from actiontk_zoo.checks import at_least, fraction
from actiontk_zoo.layers.resnet import Stage, Stem
from actiontk_zoo.layers.video import VideoConv, average_pool

# The frames that a convolution spans, in the stem and in each stage.
SLOW_SPANS = (1, 1, 1, 3, 3)
FAST_SPANS = (5, 3, 3, 3, 3)
LATERAL_SPAN = 5


class DropFrames(nn.Module):
    """Keeps every ``stride``-th frame."""

    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Thin out the time axis of batch x channels x time x height x width."""
        return x[:, :, :: self.stride]


class DilatedSampling(nn.Module):
    """Lowers the frame rate without ignoring any frame.

    Two dilated temporal convolutions see the clip at its full rate. Their output is averaged over each
    ``stride`` frames, and added to the frames that dropping would have kept. A strided convolution would
    not do: with an even dilation and an even stride, it never reads an odd frame.
    """

    def __init__(self, channels: int, stride: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.stride = stride
        self.branch = nn.Sequential()
        for _ in range(2):
            conv = nn.Conv2d(
                channels, channels, (3, 1), padding=(dilation, 0), dilation=(dilation, 1), bias=False
            )
            self.branch.extend(
                nn.Sequential(conv, nn.BatchNorm2d(channels), nn.ReLU(inplace=True), nn.Dropout(dropout))
            )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map batch x channels x time x height x width to fewer frames."""
        # With so few channels, normalisation is several times faster in channels-first memory.
        features = self.branch(x.flatten(3).contiguous()).view(x.shape)
        if self.stride > 1:
            features = average_pool(features, (self.stride, 1, 1))
        return (x[:, :, :: self.stride] + features).contiguous(memory_format=torch.channels_last_3d)


class Pathway(nn.Module):
    """A frame sampler, then a ResNet's ``steps``: its stem and its stages.

    ``lateral`` gives the channels that another pathway adds to the input of each stage.
    """

    def __init__(
        self,
        in_channels: int,
        width: int,
        depth: int,
        spans: tuple[int, ...],
        stem_stride: int,
        lateral: list[int],
    ) -> None:
        super().__init__()
        self.sample: nn.Module = nn.Identity()
        self.steps = nn.ModuleList([Stem(in_channels, width, spans[0], stem_stride)])
        self.channels = [width]  # after each step
        for index, extra in enumerate(lateral):
            stage = Stage(self.channels[-1] + extra, width, depth, index, spans[index + 1])
            self.steps.append(stage)
            self.channels.append(stage.out_channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Run the pathway alone."""
        x = self.sample(x)
        for step in self.steps:
            x = step(x)
        return x


class SlowFast(Backbone):
    """A wide pathway at a low frame rate and a narrow one at the full rate, joined by lateral connections.

    Args:
        depth: The ResNet in each pathway.
        width: Channels of the slow pathway's stem.
        alpha: The slow pathway sees one frame in this many.
        beta: The fast pathway's share of the slow one's channels.
        pathways: Both, or one alone.
        stages: Residual stages. Small frames need fewer.
        stem_stride: How much the stem shrinks frames. At 2 it is a 3x3 convolution without pooling.
    """

    accepts: ClassVar[type[Clip]] = Video

    def __init__(
        self,
        in_channels: int,
        depth: Literal[10, 18, 50] = 50,
        width: int = 64,
        alpha: int = 8,
        beta: float = 1 / 8,
        pathways: Literal["both", "slow", "fast"] = "both",
        stages: Literal[1, 2, 3, 4] = 4,
        stem_stride: Literal[2, 4] = 4,
    ) -> None:
        super().__init__()
        at_least(1, width=width, alpha=alpha)
        fraction(beta=beta)
        self.alpha = alpha
        self.fast = self.slow = None
        lateral = [0] * stages
        if pathways != "slow":
            self.fast = Pathway(
                in_channels, max(1, round(width * beta)), depth, FAST_SPANS, stem_stride, lateral
            )
            lateral = [2 * channels for channels in self.fast.channels[:-1]]
        if pathways != "fast":
            self.slow = Pathway(in_channels, width, depth, SLOW_SPANS, stem_stride, lateral)
            self.slow.sample = DropFrames(alpha)
        if pathways == "both":
            self.laterals = nn.ModuleList(
                VideoConv(channels // 2, channels, (LATERAL_SPAN, 1, 1), (alpha, 1, 1))
                for channels in lateral
            )

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Map batch x 3 x time x height x width to the slow map and the fast map."""
        if self.slow is None or self.fast is None:
            return tuple(pathway(x) for pathway in (self.slow, self.fast) if pathway)
        (slow_stem, *slow_stages), (fast_stem, *fast_stages) = self.slow.steps, self.fast.steps
        slow, fast = slow_stem(self.slow.sample(x)), fast_stem(self.fast.sample(x))
        for lateral, slow_stage, fast_stage in zip(self.laterals, slow_stages, fast_stages, strict=True):
            slow = slow_stage(torch.cat([slow, lateral(fast)], dim=1))  # time / alpha frames
            fast = fast_stage(fast)
        return slow, fast


class DilatedSlowFast(SlowFast):
    """SlowFast that samples frames with dilated convolutions, and drops none: SV-GCN's video stream.

    It takes SlowFast's options, and these.

    Args:
        dilations: In the slow and in the fast pathway's sampling layer.
        dropout: In the sampling layers.
    """

    def __init__(
        self, in_channels: int, dilations: tuple[int, int] = (2, 5), dropout: float = 0.1, **options: Any
    ) -> None:
        super().__init__(in_channels, **options)
        at_least(1, dilations=min(dilations))
        for pathway, stride, dilation in zip((self.slow, self.fast), (self.alpha, 1), dilations, strict=True):
            if pathway:
                pathway.sample = DilatedSampling(in_channels, stride, dilation, dropout)
