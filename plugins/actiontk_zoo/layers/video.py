"""3D convolution and pooling on channels-last video."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

Triple = tuple[int, int, int]


def per_frame(function: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor) -> torch.Tensor:
    """Apply a 2D operation to each frame of batch x channels x time x height x width."""
    frames = x.movedim(1, -1).flatten(0, 1).movedim(-1, 1)
    return function(frames).movedim(1, -1).unflatten(0, (-1, x.shape[2])).movedim(-1, 1)


def average_pool(x: torch.Tensor, kernel: Triple) -> torch.Tensor:
    """Average windows that do not overlap. The last window of an axis may be short, so nothing is cut off."""
    window = [min(side, size) for side, size in zip(kernel, x.shape[2:], strict=True)]
    return functional.avg_pool3d(x, window, ceil_mode=True)


class VideoConv(nn.Conv3d):
    """A 3D convolution without bias that keeps the size, apart from its stride.

    A CPU runs 2D convolutions faster than 3D ones, so there it takes a 2D form where one exists.
    """

    def __init__(
        self, in_channels: int, out_channels: int, kernel: Triple, stride: Triple = (1, 1, 1)
    ) -> None:
        padding = (kernel[0] // 2, kernel[1] // 2, kernel[2] // 2)
        super().__init__(in_channels, out_channels, kernel, stride, padding, bias=False)
        nn.init.kaiming_normal_(self.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Convolve batch x channels x time x height x width."""
        if x.device.type == "cpu":
            if self.kernel_size[1:] == self.stride[1:] == (1, 1):
                return self._over_time(x)
            if self.stride[0] == 1 and (self.kernel_size[0] == 1 or self.in_channels <= 3):
                return self._over_space(x)
        return super().forward(x)

    def _over_time(self, x: torch.Tensor) -> torch.Tensor:
        pixels = x.movedim(1, -1).flatten(2, 3).movedim(-1, 1)  # batch x channels x time x pixels
        y = functional.conv2d(
            pixels, self.weight[..., 0], None, (self.stride[0], 1), (self.kernel_size[0] // 2, 0)
        )
        return y.movedim(1, -1).unflatten(2, x.shape[3:]).movedim(-1, 1)

    def _over_space(self, x: torch.Tensor) -> torch.Tensor:
        span, frames = self.kernel_size[0], x.shape[2]
        if span > 1:  # Neighbouring frames become channels. That pays only while there are few of them.
            padded = functional.pad(x.movedim(1, -1), (0, 0, 0, 0, 0, 0, span // 2, span // 2))
            x = torch.cat([padded[:, start : start + frames] for start in range(span)], -1).movedim(-1, 1)
        weight = self.weight.transpose(1, 2).flatten(1, 2)
        padding = [side // 2 for side in self.kernel_size[1:]]
        return per_frame(lambda images: functional.conv2d(images, weight, None, self.stride[1:], padding), x)


class ConvNorm(nn.Sequential):
    """A convolution and batch normalisation."""

    def __init__(self, in_channels: int, out_channels: int, kernel: Triple, stride: int = 1) -> None:
        super().__init__()
        self.conv = VideoConv(in_channels, out_channels, kernel, (1, stride, stride))
        self.norm = nn.BatchNorm3d(out_channels)
