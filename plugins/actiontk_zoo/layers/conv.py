"""Convolution on channels-last memory, with batch normalisation folded into it at inference."""

import operator

import torch
from torch import nn
from torch.nn import functional


def eager_cpu(x: torch.Tensor) -> bool:
    """Tell whether torch's CPU kernels will run on a tensor, and not a GPU's, a compiler's or ONNX's."""
    return x.device.type == "cpu" and not torch.compiler.is_compiling()


def convolution(
    x: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None = None,
    stride: tuple[int, ...] = (1, 1),
    dilation: int = 1,
) -> torch.Tensor:
    """Convolve in 2D or 3D, keeping the size apart from the stride. ``dilation`` is along the first axis.

    On a CPU, this steers around the slow and the faulty cases of torch's kernels.
    """
    function, kernel = functional.conv2d if x.ndim == 4 else functional.conv3d, weight.shape[2:]
    dilations = [dilation] + [1] * (len(kernel) - 1)
    padding = [side // 2 * step for side, step in zip(kernel, dilations, strict=True)]
    if not eager_cpu(x):
        return function(x, weight, bias, stride, padding, dilations)
    if kernel == (1, 1) and stride != (1, 1):  # With few channels, oneDNN corrupts memory in backward.
        kept = x.movedim(1, -1)[:, :: stride[0], :: stride[1]]
        x, stride = kept.contiguous().movedim(-1, 1), (1, 1)
    if kernel[-2:] == (1, 1) and torch.get_num_threads() == 1:
        dilations[-2] = 2  # No effect on a side of 1, but torch then picks oneDNN, which is twice as fast.
    if torch.is_autocast_enabled("cpu") and any(map(operator.lt, x.shape[2:], kernel)):
        with torch.autocast("cpu", enabled=False):  # In bf16, so narrow a map gives a wrong gradient.
            return function(x.float(), weight, bias, stride, padding, dilations).bfloat16()
    return function(x, weight, bias, stride, padding, dilations)


def inferring(module: nn.Module) -> bool:
    """Tell whether a module's statistics are fixed and nothing needs a gradient."""
    return not (module.training or torch.is_grad_enabled())


class Conv(nn.Module):
    """A convolution without bias. A subclass says how its weights are applied."""

    def __init__(self, in_channels: int, out_channels: int, kernel: tuple[int, ...]) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(out_channels, *kernel, in_channels).movedim(-1, 1))
        nn.init.kaiming_normal_(self.weight, mode="fan_out", nonlinearity="relu")

    def convolve(self, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        """Convolve with the given weights."""
        raise NotImplementedError

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Convolve with the layer's own weights."""
        return self.convolve(x, self.weight, None)

    def extra_repr(self) -> str:
        """Show the weights' shape."""
        return "x".join(map(str, self.weight.shape))


class ConvNorm(nn.Module):
    """A convolution and batch normalisation."""

    def __init__(self, conv: Conv, norm: nn.BatchNorm2d | nn.BatchNorm3d) -> None:
        super().__init__()
        self.conv, self.norm = conv, norm

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """At inference, scale the weights instead of the output, where they are the smaller of the two."""
        norm, weight = self.norm, self.conv.weight
        if inferring(norm) and not torch.compiler.is_compiling() and weight[0].numel() < x[:, 0].numel():
            assert norm.running_mean is not None and norm.running_var is not None
            scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
            scaled = weight * scale.view(-1, *[1] * (weight.ndim - 1))
            return self.conv.convolve(x, scaled, norm.bias - norm.running_mean * scale)
        result: torch.Tensor = norm(self.conv(x))
        return result
