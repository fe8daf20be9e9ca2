"""SV-GCN's dilated sampling layer."""

import torch
from torch import nn
from torch.nn import functional

from actiontk_zoo.layers.conv import convolution, eager_cpu


class DilatedSampling(nn.Module):
    """Lowers the frame rate without ignoring any frame.

    Two dilated temporal convolutions, each with normalisation, ReLU and dropout, see the clip at its full
    rate. Their output is averaged over each ``stride`` frames, and added to the frames that dropping would
    have kept. A strided convolution would not do: with an even dilation and an even stride, it never reads an
    odd frame. A dropout mask holds for all frames, as is usual in sequence models.
    """

    def __init__(self, channels: int, stride: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.stride = stride
        self.dilation = dilation
        self.dropout = nn.Dropout(dropout)
        # Kernels, as taps x output channels x input channels.
        self.kernels = nn.ParameterList(torch.randn(3, channels, channels) / 3 for _ in range(2))
        self.norms = nn.ModuleList(nn.BatchNorm2d(channels) for _ in range(2))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map batch x channels x time x height x width to fewer frames."""
        # With three channels, a CPU is several times faster in channels-first memory. A GPU needs the
        # opposite: there, channels-first batch normalisation gives each channel a single thread block.
        if x.device.type == "cpu":
            out = self._channels_first(x.contiguous().flatten(3))
        else:
            out = self._channels_last(x.flatten(3).contiguous(memory_format=torch.channels_last))
        return x[:, :, :: self.stride] + torch.unflatten(out, 3, x.shape[3:])

    def _channels_last(self, x: torch.Tensor) -> torch.Tensor:
        """Filter batch x channels x time x pixels with torch's own convolution and pooling."""
        out = x
        for kernel, norm in zip(self.kernels, self.norms, strict=True):
            weight = kernel.permute(1, 2, 0)[..., None]
            out = functional.conv2d(out, weight, padding=(self.dilation, 0), dilation=(self.dilation, 1))
            out = norm(out.contiguous(memory_format=torch.channels_last))
            out = functional.relu_(self._drop(out))
        if self.stride > 1:
            out = functional.avg_pool2d(out, (self.stride, 1), ceil_mode=True)
        return out

    def _channels_first(self, x: torch.Tensor) -> torch.Tensor:
        """Compute the same with matrix products over time."""
        out = x
        for kernel, norm in zip(self.kernels, self.norms, strict=True):
            matrix = _banded_matrix(kernel, x.shape[2], self.dilation)
            out = norm(_multiply(matrix, out.flatten(1, 2)).reshape(x.shape))
            out = functional.relu_(self._drop(out))
        if self.stride > 1:
            out = _averaging_matrix(x.shape[2], self.stride, out.dtype) @ out
        if self.training:  # Unlike a copy, stacking also returns the gradient to channels-first memory.
            out = torch.stack(out.unbind(1), dim=-1).movedim(-1, 1)
        return out

    def _drop(self, x: torch.Tensor) -> torch.Tensor:
        if not (self.training and self.dropout.p):
            return x
        mask: torch.Tensor = self.dropout(torch.ones_like(x[:, :, :1]))
        return x.mul_(mask)


def _multiply(matrix: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """Multiply each item of batch x rows x pixels by a matrix. In fp32, a convolution does it faster."""
    if eager_cpu(x) and not torch.is_autocast_enabled("cpu"):
        return convolution(x[:, :, None], matrix.contiguous()[..., None, None]).squeeze(2)
    return torch.bmm(matrix.expand(x.shape[0], -1, -1), x)


def _banded_matrix(kernel: torch.Tensor, frames: int, dilation: int) -> torch.Tensor:
    """Return a convolution over time as a matrix: (output channels x time) x (input channels x time)."""
    time = torch.arange(frames, device=kernel.device)
    offsets = time - time[:, None]
    taps = torch.stack([offsets == tap * dilation for tap in (-1, 0, 1)])
    return torch.einsum("koi,kts->otis", kernel, taps.to(kernel.dtype)).flatten(2).flatten(0, 1)


def _averaging_matrix(frames: int, stride: int, dtype: torch.dtype) -> torch.Tensor:
    """Return the matrix that averages each ``stride`` frames: windows x time. The last may be short."""
    window_of_frame = torch.arange(frames, device="cpu") // stride
    windows = torch.arange((frames + stride - 1) // stride, device="cpu")
    members = (window_of_frame == windows[:, None]).to(dtype)
    return members / members.sum(1, keepdim=True)
