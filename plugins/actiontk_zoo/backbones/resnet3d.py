"""A ResNet for video, with temporal shift (Lin et al. 2019) or temporal convolutions (SlowOnly)."""

from typing import ClassVar, Literal, Self

import torch

from actiontk import Backbone, Clip, Video
from actiontk.utils import at_least
from actiontk_zoo.backbones.slowfast import SLOW_SPANS
from actiontk_zoo.layers.imagenet import find_imagenet, load_imagenet
from actiontk_zoo.layers.resnet import ResNet


class ResNet3D(Backbone):
    """An image ResNet that also mixes neighbouring frames. It can start from ImageNet weights.

    Args:
        depth: The ResNet.
        width: Channels of the stem. ImageNet weights have 64.
        temporal: Shift a quarter of each block's channels in time, or convolve over time in the last stages.
        pretrained: A Hugging Face name, such as timm/resnet18.a1_in1k, or a file of such weights.
        stages: Residual stages.
        frozen: How many of the stem and the stages keep their pretrained or loaded weights. That saves time.
    """

    accepts: ClassVar[type[Clip]] = Video
    bf16_on_cpu = True

    def __init__(
        self,
        in_channels: int,
        depth: Literal[10, 18, 50, 101] = 18,
        width: int = 64,
        temporal: Literal["shift", "conv"] = "shift",
        pretrained: str | None = None,
        stages: Literal[1, 2, 3, 4] = 4,
        frozen: Literal[0, 1, 2, 3, 4] = 0,
    ) -> None:
        super().__init__()
        at_least(8, width=width)
        shift = temporal == "shift"
        spans = (1, 1, 1, 1, 1) if shift else SLOW_SPANS
        self.resnet = ResNet(in_channels, width, depth, spans, lateral=[0] * stages, shift=shift)
        self.pretrained = pretrained
        self.steps_to_freeze = frozen
        self.frozen = 0  # Random weights are never frozen.
        if pretrained:
            self.freeze_loaded()

    def freeze_loaded(self) -> None:
        """Keep the weights and statistics of the first steps, as the option ``frozen`` asks."""
        self.frozen = self.steps_to_freeze
        for step in list(self.resnet)[: self.frozen]:
            step.requires_grad_(False).eval()

    def fetch_pretrained(self) -> None:
        """Find or download the ImageNet weights, if any are named."""
        if self.pretrained:
            find_imagenet(self.pretrained)

    def load_pretrained(self) -> None:
        """Load the ImageNet weights, if any are named."""
        if self.pretrained:
            load_imagenet(self.resnet, self.pretrained)

    def train(self, mode: bool = True) -> Self:
        """Keep the frozen steps' statistics too."""
        super().train(mode)
        for step in list(self.resnet)[: self.frozen]:
            step.eval()
        return self

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Map batch x 3 x time x height x width to one map of time x height / 32 x width / 32."""
        return (self.resnet(x),)
