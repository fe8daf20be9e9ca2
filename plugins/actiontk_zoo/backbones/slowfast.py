"""SlowFast (Feichtenhofer et al. 2019), and SV-GCN's video stream, which drops no frame."""

from typing import Any, ClassVar, Literal

import torch
from torch import nn

from actiontk import Backbone, Clip, Video
from actiontk.utils import at_least, fraction
from actiontk_zoo.layers.dilated_sampling import DilatedSampling
from actiontk_zoo.layers.imagenet import find_imagenet, load_imagenet
from actiontk_zoo.layers.resnet import ResNet
from actiontk_zoo.layers.video import VideoConv
from actiontk_zoo.mmaction.slowfast import convert_slowfast

# The frames that a convolution spans, in the stem and in each stage.
SLOW_SPANS = (1, 1, 1, 3, 3)
FAST_SPANS = (5, 3, 3, 3, 3)


class DropFrames(nn.Module):
    """Keeps every ``stride``-th frame."""

    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Thin out the time axis of batch x channels x time x height x width."""
        return x[:, :, :: self.stride]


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
        lateral_span: Frames that a lateral connection spans.
        pretrained: ImageNet weights for the slow pathway: a Hugging Face name or a file.
    """

    accepts: ClassVar[type[Clip]] = Video
    bf16_on_cpu = True
    convert = staticmethod(convert_slowfast)

    def __init__(
        self,
        in_channels: int,
        depth: Literal[10, 18, 50, 101] = 50,
        width: int = 64,
        alpha: int = 8,
        beta: float = 1 / 8,
        pathways: Literal["both", "slow", "fast"] = "both",
        stages: Literal[1, 2, 3, 4] = 4,
        stem_stride: Literal[2, 4] = 4,
        lateral_span: Literal[3, 5, 7] = 5,
        pretrained: str | None = None,
    ) -> None:
        super().__init__()
        at_least(1, width=width, alpha=alpha)
        fraction(beta=beta)
        self.pretrained = pretrained
        self.strides = {"slow": alpha, "fast": 1}
        if pathways != "both":
            self.strides = {pathways: self.strides[pathways]}
        self.samplers = nn.ModuleDict({name: DropFrames(stride) for name, stride in self.strides.items()})
        self.fast = self.slow = None
        lateral = [0] * stages
        if pathways != "slow":
            fast_width = max(1, round(width * beta))
            self.fast = ResNet(in_channels, fast_width, depth, FAST_SPANS, lateral, stem_stride)
            lateral = [2 * channels for channels in self.fast.channels[:-1]]
        if pathways != "fast":
            self.slow = ResNet(in_channels, width, depth, SLOW_SPANS, lateral, stem_stride)
        elif pretrained:
            raise ValueError("pretrained weights are for the slow pathway")
        if pathways == "both":
            self.laterals = nn.ModuleList(
                VideoConv(channels // 2, channels, (lateral_span, 1, 1), stride=(alpha, 1, 1))
                for channels in lateral
            )

    def fetch_pretrained(self) -> None:
        """Find or download the ImageNet weights, if any are named."""
        if self.pretrained:
            find_imagenet(self.pretrained)

    def load_pretrained(self) -> None:
        """Load the slow pathway's ImageNet weights, if any are named."""
        if self.pretrained and self.slow:
            load_imagenet(self.slow, self.pretrained)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Map batch x 3 x time x height x width to the slow map and the fast map."""
        if self.slow is None or self.fast is None:
            return tuple(getattr(self, name)(sample(x)) for name, sample in self.samplers.items())
        slow_stem, *slow_stages = self.slow
        fast_stem, *fast_stages = self.fast
        slow = slow_stem(self.samplers["slow"](x))
        fast = fast_stem(self.samplers["fast"](x))
        for lateral, slow_stage, fast_stage in zip(self.laterals, slow_stages, fast_stages, strict=True):
            slow = torch.cat([slow, lateral(fast)], dim=1)  # time / alpha frames
            slow = slow_stage(slow)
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
        fraction(dropout=dropout)
        dilation_of = dict(zip(("slow", "fast"), dilations, strict=True))
        for name, stride in self.strides.items():
            self.samplers[name] = DilatedSampling(in_channels, stride, dilation_of[name], dropout)
