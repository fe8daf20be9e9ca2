"""3D convolution and pooling on channels-last video."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

from actiontk_zoo.layers.conv import Conv, ConvNorm, convolution, eager_cpu

Triple = tuple[int, int, int]

_NARROW = 8  # Channels.


def per_frame(function: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor) -> torch.Tensor:
    """Apply a 2D operation to each frame of batch x channels x time x height x width."""
    frames = x.movedim(1, -1).flatten(0, 1).movedim(-1, 1)
    out = function(frames).movedim(1, -1)
    return torch.unflatten(out, 0, (-1, x.shape[2])).movedim(-1, 1)


def per_pixel(function: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor) -> torch.Tensor:
    """Apply a 2D operation to a video as batch x channels x time x pixels."""
    pixels = x.movedim(1, -1).flatten(2, 3).movedim(-1, 1)
    out = function(pixels).movedim(1, -1)
    return torch.unflatten(out, 2, x.shape[3:]).movedim(-1, 1)


def average_pool(x: torch.Tensor, kernel: Triple) -> torch.Tensor:
    """Average windows that do not overlap. The last window of an axis may be short, so nothing is cut off."""
    # Two 2D poolings keep channels-last memory, and the 3D one does not.
    x = per_frame(lambda frames: functional.avg_pool2d(frames, kernel[1:], ceil_mode=True), x)
    if kernel[0] == 1:
        return x
    return per_pixel(lambda pixels: functional.avg_pool2d(pixels, (kernel[0], 1), ceil_mode=True), x)


class VideoConv(Conv, nn.Conv3d):
    """A 3D convolution that keeps the size, apart from its stride.

    On a CPU, two cases run in 2D: a kernel of one frame, which is faster so, and a stride in time, with which
    oneDNN's 3D kernel can corrupt memory. A narrow stem computes two columns at a time.
    """

    def __init__(
        self, in_channels: int, out_channels: int, kernel: Triple, stride: Triple = (1, 1, 1)
    ) -> None:
        padding = (kernel[0] // 2, kernel[1] // 2, kernel[2] // 2)
        super().__init__(in_channels, out_channels, kernel, stride, padding, bias=False)

    def convolve(self, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        """Convolve batch x channels x time x height x width."""
        kernel, stride = self.kernel_size, self.stride
        if eager_cpu(x) and kernel[0] == stride[0] == 1:
            return per_frame(lambda frames: convolution(frames, weight.squeeze(2), bias, stride[1:]), x)
        if eager_cpu(x) and stride[0] > 1 and kernel[1:] == stride[1:] == (1, 1):
            return per_pixel(lambda pixels: convolution(pixels, weight.squeeze(-1), bias, stride[:2]), x)
        is_narrow_stem = self.out_channels <= _NARROW and kernel[2] == 7 and stride == (1, 2, 2)
        if eager_cpu(x) and is_narrow_stem and x.shape[4] % 4 == 0:
            return _by_column_pairs(x, weight, bias)
        return convolution(x, weight, bias, stride)


def _by_column_pairs(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """Convolve with a kernel 7 wide and a stride of 2 in space, taking neighbouring columns as channels.

    A CPU's vector holds 16 channels. A stem of 8 fills half of one, and its input's gradient only a fifth.
    """
    # Each pair of outputs reads a window of 12 columns, whose last two are never used.
    weight = torch.cat([functional.pad(weight, (1, 4)), functional.pad(weight, (3, 2))])
    columns = 4
    if not x.requires_grad:  # Then it is faster to leave those two out.
        weight, columns = weight[..., :10], 2
    x, weight = _columns_as_channels(x, columns), _columns_as_channels(weight, columns)
    pairs = convolution(x, weight, None if bias is None else bias.repeat(2), (1, 2, 4 // columns))
    out = torch.unflatten(pairs.movedim(1, -1), -1, (2, -1))
    return out.flatten(3, 4).movedim(-1, 1)


def _columns_as_channels(x: torch.Tensor, columns: int) -> torch.Tensor:
    groups = torch.unflatten(x.movedim(1, -1), 3, (-1, columns))
    return groups.flatten(4).contiguous().movedim(-1, 1)


def video_conv_norm(in_channels: int, out_channels: int, kernel: Triple, stride: int = 1) -> ConvNorm:
    """Return a convolution with a stride in space, and batch normalisation."""
    conv = VideoConv(in_channels, out_channels, kernel, (1, stride, stride))
    return ConvNorm(conv, nn.BatchNorm3d(out_channels))
