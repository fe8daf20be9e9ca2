"""SV-GCN's dilated sampling layer."""

import torch
from torch import nn
from torch.nn import functional


class DilatedSampling(nn.Module):
    """Lowers the frame rate without ignoring any frame.

    Two dilated temporal convolutions, each with normalisation, ReLU and dropout, see the clip at its full
    rate. Their output is averaged over each ``stride`` frames, and added to the frames that dropping would
    have kept. A strided convolution would not do: with an even dilation and an even stride, it never reads an
    odd frame. A dropout mask holds for all frames, as is usual in sequence models.
    """

    def __init__(self, channels: int, stride: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.stride, self.dilation, self.dropout = stride, dilation, nn.Dropout(dropout)
        # Kernels, as taps x output channels x input channels.
        self.kernels = nn.ParameterList(torch.randn(3, channels, channels) / 3 for _ in range(2))
        self.norms = nn.ModuleList(nn.BatchNorm2d(channels) for _ in range(2))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map batch x channels x time x height x width to fewer frames."""
        # With so few channels, every step is several times faster in channels-first memory.
        clip = y = x.contiguous().flatten(3)  # batch x channels x time x pixels
        for kernel, norm in zip(self.kernels, self.norms, strict=True):
            y = functional.relu_(norm(self._convolve(y, kernel)))
            if self.training and self.dropout.p:
                y = y * self.dropout(torch.ones_like(y[:, :, :1]))
        if self.stride > 1:
            y = self._means(y.shape[2], y) @ y
        sampled: torch.Tensor = (clip[:, :, :: self.stride] + y).unflatten(3, x.shape[3:])
        return sampled.movedim(1, -1).contiguous().movedim(-1, 1)

    def _convolve(self, x: torch.Tensor, kernel: torch.Tensor) -> torch.Tensor:
        """Convolve over time as one banded matrix, which is faster than a convolution of three channels."""
        time = torch.arange(x.shape[2], device=x.device)
        taps = torch.stack([time - time[:, None] == tap * self.dilation for tap in (-1, 0, 1)])
        matrix = torch.einsum("koi,kts->otis", kernel, taps.to(kernel.dtype)).flatten(2).flatten(0, 1)
        return torch.bmm(matrix.expand(x.shape[0], -1, -1), x.flatten(1, 2)).view(x.shape)

    def _means(self, frames: int, like: torch.Tensor) -> torch.Tensor:
        time = torch.arange(frames, device=like.device)
        members = (time // self.stride == time[: -(-frames // self.stride), None]).to(like.dtype)
        return members / members.sum(1, keepdim=True)
