"""Convolution on channels-last memory, with batch normalisation folded into it at inference."""

import torch
from torch import nn
from torch.nn import functional
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.conv import _ConvNd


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

    On a CPU, this avoids the slow and the faulty cases of torch's kernels.
    """
    function = functional.conv2d if x.ndim == 4 else functional.conv3d
    kernel = weight.shape[2:]
    dilations = [dilation] + [1] * (len(kernel) - 1)
    padding = [side // 2 * step for side, step in zip(kernel, dilations, strict=True)]
    if not eager_cpu(x):
        return function(x, weight, bias, stride, padding, dilations)

    if kernel == (1, 1) and stride != (1, 1):
        # With few channels, oneDNN's strided 1x1 kernel corrupts memory in the backward pass.
        kept = x.movedim(1, -1)[:, :: stride[0], :: stride[1]]
        x = kept.contiguous().movedim(-1, 1)
        stride = (1, 1)
    if kernel[-2:] == (1, 1) and torch.get_num_threads() == 1:
        # Dilating a side of 1 changes nothing, but makes torch pick oneDNN, which is twice as fast.
        dilations[-2] = 2
    narrower_than_kernel = any(size < side for size, side in zip(x.shape[2:], kernel, strict=True))
    if narrower_than_kernel and torch.is_autocast_enabled("cpu"):
        with torch.autocast("cpu", enabled=False):  # In bf16, torch's gradient would be wrong.
            out = function(x.float(), weight, bias, stride, padding, dilations)
        return out.to(torch.get_autocast_dtype("cpu"))
    return function(x, weight, bias, stride, padding, dilations)


def is_inference(module: nn.Module) -> bool:
    """Tell whether a module runs eagerly, with fixed statistics and without gradients."""
    return not (module.training or torch.is_grad_enabled() or torch.compiler.is_compiling())


def is_unmodified(module: nn.Module) -> bool:
    """Tell whether a module is torch's or ours, with no hook or patch, so that its call may be skipped."""
    return (
        type(module).__module__.startswith(("torch.nn.modules.", "actiontk.", "actiontk_zoo."))
        and "forward" not in vars(module)
        and not (module._forward_hooks or module._forward_pre_hooks)
        and not (nn.modules.module._global_forward_hooks or nn.modules.module._global_forward_pre_hooks)
    )


class Conv(_ConvNd):
    """What our subclasses of ``nn.Conv2d`` and ``nn.Conv3d`` share. Each says how its weights are applied."""

    def reset_parameters(self) -> None:
        """Draw He's normal weights, in channels-last memory."""
        channels_last = self.weight.new_empty(self.out_channels, *self.kernel_size, self.in_channels)
        self.weight.data = channels_last.movedim(-1, 1)
        nn.init.kaiming_normal_(self.weight, mode="fan_out", nonlinearity="relu")

    def convolve(self, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        """Convolve with the given weights."""
        return convolution(x, weight, bias, self.stride, self.dilation[0])

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """Convolve with the layer's own weights."""
        return self.convolve(input, self.weight, self.bias)


class ConvNorm(nn.Module):
    """A convolution and batch normalisation. At inference the two run as one convolution."""

    def __init__(self, conv: Conv, norm: _BatchNorm) -> None:
        super().__init__()
        self.conv = conv
        self.norm = norm

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Return ``norm(conv(x))``."""
        if self._can_fold(x):
            return self._folded(x)
        out: torch.Tensor = self.norm(self.conv(x))
        return out

    def _can_fold(self, x: torch.Tensor) -> bool:
        conv, norm = self.conv, self.norm
        if not (isinstance(conv, Conv) and isinstance(norm, _BatchNorm)):  # Replaced, as by LoRA.
            return False
        if not (is_inference(norm) and is_unmodified(conv) and is_unmodified(norm)):
            return False
        if type(conv.weight) is not nn.Parameter or conv.bias is not None or norm.running_mean is None:
            return False
        return conv.weight[0].numel() < x[:, 0].numel()  # Else scaling the output is less work.

    def _folded(self, x: torch.Tensor) -> torch.Tensor:
        conv, norm = self.conv, self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight = conv.weight * scale.view(-1, *[1] * (conv.weight.ndim - 1))
        bias = norm.bias - norm.running_mean * scale
        return conv.convolve(x, weight, bias)
