"""Batch normalisation over the whole batch, however many processes divide it.

torch's own runs only on GPUs, and counts every row alike. Here a row that several processes compute counts
once, and a clip that a process repeats only to keep in step does not count.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import distributed, nn
from torch.nn import functional
from torch.nn.modules.batchnorm import _BatchNorm


class RowWeights:
    """How much each row of this process's share of a batch counts in the statistics."""

    def __init__(self) -> None:
        self.backbone = torch.ones(1)
        self.head = torch.ones(1)

    def update(self, common_rows: torch.Tensor | None, counts: bool, device: torch.device) -> None:
        """Prepare for a forward pass, in all processes together. See ``Backbone.common_rows``."""
        self.head = torch.full((1,), float(counts), device=device)
        holders = self.head * (common_rows is not None)
        distributed.all_reduce(holders)
        self.backbone = self.head
        if common_rows is not None:
            self.backbone = self.head * torch.where(common_rows, 1 / holders.clamp(min=1), 1.0)


class SyncBatchNorm(_BatchNorm):
    """Takes the place of a batch normalisation layer, and shares its weights and running statistics."""

    def __init__(self, layer: _BatchNorm, row_weights: RowWeights, part: str) -> None:
        super().__init__(
            layer.num_features, layer.eps, layer.momentum, layer.affine, layer.track_running_stats
        )
        self._parameters.update(layer._parameters)
        self._buffers.update(layer._buffers)
        self.training = layer.training
        self._row_weights, self._part = row_weights, part

    def _check_input_dim(self, input: torch.Tensor) -> None:
        """Accept any number of axes after the channels."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """Normalise. In training, all processes must call this together."""
        if not self.training:
            return super().forward(input)
        weights = getattr(self._row_weights, self._part)
        weights = weights.repeat_interleave(len(input) // len(weights))  # A layer may see a row's frames.
        with torch.no_grad():
            mean, variance, count = _statistics(input, weights)
            self._track(mean, variance * count / (count - 1).clamp(min=1))
        normalize: Callable[..., torch.Tensor] = _Normalize.apply
        return normalize(input, self.weight, self.bias, mean, variance, weights / count, self.eps)

    def _track(self, mean: torch.Tensor, variance: torch.Tensor) -> None:
        if self.running_mean is None or self.running_var is None or self.num_batches_tracked is None:
            return
        self.num_batches_tracked += 1
        momentum = 1 / self.num_batches_tracked if self.momentum is None else self.momentum
        self.running_mean.lerp_(mean, momentum)
        self.running_var.lerp_(variance, momentum)


def share_statistics(module: nn.Module, row_weights: RowWeights, part: str) -> None:
    """Replace the batch normalisation layers inside the ``backbone`` or the ``head``."""
    for name, child in module.named_children():
        if isinstance(child, _BatchNorm) and type(child).forward is _BatchNorm.forward:
            module.register_module(name, SyncBatchNorm(child, row_weights, part))
        else:
            share_statistics(child, row_weights, part)


def _statistics(x: torch.Tensor, weights: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Return each channel's mean and variance over all processes, and the number of values behind them."""
    values = x.float().unsqueeze(-1)
    row_variances, row_means = torch.var_mean(values, tuple(range(2, values.ndim)), correction=0)
    sizes = weights.double() * x[0, 0].numel()  # In float64, so that subtracting the squares loses nothing.
    means = row_means.double()
    sums = torch.cat([sizes @ means, sizes @ (row_variances + means**2), sizes.sum(0, keepdim=True)])
    distributed.all_reduce(sums)
    count = sums[-1].clamp(min=1)
    mean, mean_square = (sums[:-1] / count).chunk(2)
    return mean.float(), (mean_square - mean**2).clamp(min=0).float(), count.float()


class _Normalize(torch.autograd.Function):
    """Normalises with given statistics, and adds their gradient. Like torch's, it keeps only its input."""

    @staticmethod
    def forward(
        ctx: Any,
        x: torch.Tensor,
        scale: torch.Tensor | None,
        bias: torch.Tensor | None,
        mean: torch.Tensor,
        variance: torch.Tensor,
        row_shares: torch.Tensor,
        eps: float,
    ) -> torch.Tensor:
        ctx.save_for_backward(x, scale, mean, (variance + eps).rsqrt(), row_shares)
        return functional.batch_norm(x, mean, variance, scale, bias, training=False, eps=eps)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        x, scale, mean, inverse_std, row_shares = ctx.saved_tensors
        trailing = [1] * (x.ndim - 2)
        channels, others = (-1, *trailing), (0, *range(2, x.ndim))
        normalized = (x - mean.view(channels)).mul_(inverse_std.view(channels))
        bias_gradient = gradient.sum(others, dtype=torch.float32)
        scale_gradient = (gradient * normalized).sum(others)
        totals = torch.stack([bias_gradient, scale_gradient])
        distributed.all_reduce(totals)
        through_statistics = normalized.mul_(totals[1].view(channels)).add_(totals[0].view(channels))
        result = through_statistics.mul_(-row_shares.view(-1, 1, *trailing)).add_(gradient)
        result.mul_((inverse_std if scale is None else inverse_std * scale).view(channels))
        _, needs_scale, needs_bias, *_ = ctx.needs_input_grad
        own = scale_gradient if needs_scale else None, bias_gradient if needs_bias else None
        return result.to(x.dtype), *own, None, None, None, None
