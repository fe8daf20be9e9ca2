"""The 3D DenseNet of the 3D-DenseNet-SPP paper."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import ClassVar

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils.checkpoint import checkpoint

from actiontk import Backbone, Clip, Video
from actiontk.utils import at_least, fraction
from actiontk_zoo.layers.video import Triple, VideoConv, average_pool

TRANSITION_POOLS = ((1, 2, 2), (2, 2, 2))


def composite(in_channels: int, out_channels: int, side: int) -> nn.Sequential:
    """Return the paper's composite function: BN, ReLU, convolution."""
    conv = VideoConv(in_channels, out_channels, (side, side, side))
    return nn.Sequential(nn.BatchNorm3d(in_channels), nn.ReLU(inplace=True), conv)


class DenseLayer(nn.Module):
    """Makes ``growth_rate`` new channels from all the features before it."""

    def __init__(self, in_channels: int, growth_rate: int, bottleneck: bool, recompute: bool) -> None:
        super().__init__()
        self.recompute = recompute
        inner = 4 * growth_rate if bottleneck else in_channels
        self.bottleneck = composite(in_channels, inner, 1) if bottleneck else nn.Sequential()
        self.grow = composite(inner, growth_rate, 3)

    def forward(self, *features: torch.Tensor) -> torch.Tensor:
        """Map feature maps of one size to the new map."""
        if not (self.recompute and self.training):
            out: torch.Tensor = self.grow(self._narrow(*features))
        elif torch.compiler.is_compiling():
            # The compiler takes no context of ours, and updates the running statistics only once by itself.
            out = checkpoint(lambda *maps: self.grow(self._narrow(*maps)), *features, use_reentrant=False)
        else:
            out = self._recomputed(self._narrow_and_grow, *features)
        return out

    def _narrow(self, *features: torch.Tensor) -> torch.Tensor:
        out: torch.Tensor = self.bottleneck(torch.cat(features, dim=1))
        return out

    def _narrow_and_grow(self, *features: torch.Tensor) -> torch.Tensor:
        """Recompute a bottleneck apart, so that both convolutions' activations are never held together."""
        narrowed = self._recomputed(self._narrow, *features) if self.bottleneck else self._narrow(*features)
        out: torch.Tensor = self.grow(narrowed)
        return out

    def _recomputed(self, function: Callable[..., torch.Tensor], *features: torch.Tensor) -> torch.Tensor:
        """Call a function, and call it again in the backward pass instead of keeping its activations."""
        out: torch.Tensor = checkpoint(
            function,
            *features,
            use_reentrant=False,
            context_fn=lambda: (nullcontext(), _statistics_frozen(self)),
        )
        return out


class DenseBlock(nn.Module):
    """Layers that each read the block's input and every earlier layer's output."""

    def __init__(
        self, in_channels: int, layers: int, growth_rate: int, bottleneck: bool, recompute: bool
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            DenseLayer(in_channels + index * growth_rate, growth_rate, bottleneck, recompute)
            for index in range(layers)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Return the input and all the layers' outputs, joined along the channels."""
        features = [x]
        for layer in self.layers:
            features.append(layer(*features))
        return torch.cat(features, dim=1)


class Transition(nn.Module):
    """A 1x1x1 composite function and average pooling."""

    def __init__(self, in_channels: int, out_channels: int, pool: Triple) -> None:
        super().__init__()
        self.norm, self.relu, self.conv = composite(in_channels, out_channels, 1)
        self.pool = pool

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Pool before the convolution: both are linear, so the result is the same for less work."""
        pooled = average_pool(self.relu(self.norm(x)), self.pool)
        out: torch.Tensor = self.conv(pooled)
        return out


class DenseNet3D(Backbone):
    """Three densely connected blocks of 3D convolutions, for frames of any size.

    Args:
        depth: Each block has (depth - 4) // 3 convolutions, rounded down to whole layers.
        growth_rate: Channels that each layer adds.
        bottleneck: Put a 1x1x1 convolution to 4 x growth_rate channels before each 3x3x3 one.
        compression: The share of its channels that a transition keeps.
        memory_efficient: Compute each layer again in the backward pass, instead of keeping its activations.
        stem_stride: The stem's stride in space. The paper has 1; 2 makes a quarter of the work.
    """

    accepts: ClassVar[type[Clip]] = Video
    bf16_on_cpu = True
    recipe = "recipe_densenet3d"

    def __init__(
        self,
        in_channels: int,
        depth: int = 20,
        growth_rate: int = 12,
        bottleneck: bool = True,
        compression: float = 0.5,
        memory_efficient: bool = False,
        stem_stride: int = 1,
    ) -> None:
        super().__init__()
        convs_per_layer = 2 if bottleneck else 1
        at_least(4 + 3 * convs_per_layer, depth=depth)
        at_least(1, growth_rate=growth_rate, stem_stride=stem_stride)
        fraction(compression=compression)
        layers = (depth - 4) // 3 // convs_per_layer
        channels = 2 * growth_rate
        self.layers = nn.Sequential(
            VideoConv(in_channels, channels, (3, 3, 3), (1, stem_stride, stem_stride))
        )
        for pool in (*TRANSITION_POOLS, None):
            self.layers.append(DenseBlock(channels, layers, growth_rate, bottleneck, memory_efficient))
            channels += layers * growth_rate
            if pool:
                kept = max(1, int(channels * compression))
                self.layers.append(Transition(channels, kept, pool))
                channels = kept
        self.layers.extend(nn.Sequential(nn.BatchNorm3d(channels), nn.ReLU(inplace=True)))

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Map batch x 3 x time x height x width to one map of time / 2 x height / 4 x width / 4."""
        return (self.layers(x),)


@contextmanager
def _statistics_frozen(module: nn.Module) -> Iterator[None]:
    """Keep a recomputed batch from entering the running statistics a second time."""
    momenta = {norm: norm.momentum for norm in module.modules() if isinstance(norm, _BatchNorm)}
    for norm in momenta:
        norm.momentum = 0.0
    try:
        yield
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum
