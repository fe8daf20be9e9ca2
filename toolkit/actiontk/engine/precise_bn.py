"""Batch statistics that belong to the final weights."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.hooks import EMAHook, Hook
from mmengine.registry import HOOKS
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd


class PreciseBNHook(Hook):
    """After the last epoch, measures batch normalisation's statistics anew on ``num_iters`` batches.

    The running ones follow the last ten batches or so, lag behind the weights, and include dropout's noise.
    After a short run on little data they can be far off. With ``EMAHook`` they are not even those of the
    weights that are used.
    """

    def __init__(self, num_iters: int = 50) -> None:
        if num_iters < 1:
            raise ValueError(f"num_iters must be at least 1, not {num_iters}")
        self.num_iters = num_iters

    def after_train_epoch(self, runner: Any) -> None:
        """Measure after the last epoch, before it is validated."""
        if runner.epoch + 1 == runner.max_epochs:
            self.after_early_stop(runner)

    def after_early_stop(self, runner: Any) -> None:
        """Replace the statistics of the layers that learn them."""
        model = runner.model.train()
        if not any(isinstance(module, _BatchNorm) and module.training for module in model.modules()):
            return
        loader = runner.train_dataloader
        batches = zip(loader, loader.batch_sampler.weights, strict=True)
        with torch.no_grad(), _final_weights(runner), _averaging_statistics(model):
            for batch, weight in itertools.islice(batches, self.num_iters):
                for part, share in batch.split(model.parts, model.backbone.hints):
                    if share or model.row_weights:
                        model.training_logits(model, part.to(model.device), weight * share)


HOOKS.register_module(module=PreciseBNHook)


@contextmanager
def _averaging_statistics(model: nn.Module) -> Iterator[None]:
    momenta = {m: m.momentum for m in model.modules() if isinstance(m, _BatchNorm) and m.training}
    for norm in momenta:
        norm.reset_running_stats()
        norm.momentum = None  # Every batch counts alike.
    for module in model.modules():
        if isinstance(module, _DropoutNd):
            module.eval()
    yield
    for norm, momentum in momenta.items():
        norm.momentum = momentum
    model.train()


@contextmanager
def _final_weights(runner: Any) -> Iterator[None]:
    """Swap any averaged weights in, and afterwards hand them the model's statistics."""
    averages = [hook for hook in runner.hooks if isinstance(hook, EMAHook)]
    for hook in averages:
        hook.before_test_epoch(runner)
    yield
    for hook in averages:
        statistics = [buffer.clone() for buffer in runner.model.buffers()]
        hook.after_test_epoch(runner)
        for target, value in zip(hook.ema_model.module.buffers(), statistics, strict=True):
            target.copy_(value)
