"""Hooks that watch the loss and show progress."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from mmengine.dist import all_reduce
from mmengine.hooks import Hook, RuntimeInfoHook
from mmengine.runner import Runner

from actiontk.console import duration, logger, progress
from actiontk.engine.evaluator import PREFIX
from actiontk.faults import DivergedError

_KEPT_SCALARS = 10_000


class LossHook(RuntimeInfoHook):
    """Stands in for mmengine's hook, which makes the host wait for the device at every step.

    Losses are read back together, every ``interval`` steps and before any checkpoint. One that is not
    finite stops the run.
    """

    def __init__(self, interval: int) -> None:
        self.interval = interval
        self._pending: list[torch.Tensor] = []

    def before_run(self, runner: Runner) -> None:
        """Skip the config dump and the call to git."""
        self.last_loop_stage = None

    def after_train_epoch(self, runner: Runner) -> None:
        """Bound the logged values. mmengine keeps a million of each, and copies them all at every step."""
        for values in runner.message_hub.log_scalars.values():
            values.max_length = max(_KEPT_SCALARS, len(runner.train_dataloader))

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        """Collect the loss, and publish those collected when it is time."""
        self._pending.append(outputs["loss"])
        is_last = self.end_of_epoch(runner.train_dataloader, batch_idx)
        if is_last or self.every_n_inner_iters(batch_idx, self.interval):
            losses = torch.stack(self._pending)
            all_reduce(losses, "mean")
            for loss in losses.tolist():
                if not math.isfinite(loss):
                    raise DivergedError(
                        f"the loss of {runner.meta.stream} is {loss} in epoch {runner.epoch + 1}"
                    )
                runner.message_hub.update_scalar("train/loss", loss)
            self._pending.clear()


class ProgressHook(Hook):
    """Shows a bar with the loss and the time left, and a line for each epoch."""

    priority = "LOW"

    def __init__(self, title: str) -> None:
        self._title = title
        self._bar = ExitStack()
        self._advance: Callable[[str], None] = lambda detail: None
        self._start = (0.0, 0)

    def before_train(self, runner: Runner) -> None:
        """Open the bar."""
        self._start = time.monotonic(), runner.iter
        self._advance = self._bar.enter_context(progress(self._title, runner.max_iters, runner.iter))

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        """Advance the bar."""
        losses = runner.message_hub.log_scalars.get("train/loss")
        self._advance(
            self._status(runner.epoch + 1, runner) + (f"  loss {losses.current():.3f}" if losses else "")
        )

    def after_train_epoch(self, runner: Runner) -> None:
        """Print the epoch's mean loss."""
        loss = runner.message_hub.get_scalar("train/loss").mean(len(runner.train_dataloader))
        began, first = self._start
        left = (time.monotonic() - began) / (runner.iter - first) * (runner.max_iters - runner.iter)
        logger.info(
            f"{self._title}  {self._status(runner.epoch + 1, runner)}  loss {loss:.3f}  {duration(left)} left"
        )

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        """Print the validation accuracy."""
        task = runner.model.task
        figure = f"{task.metrics[task.main_metric]} {metrics[f'{PREFIX}/{task.main_metric}']:.1%}"
        logger.info(f"{self._title}  {self._status(runner.epoch, runner)}  validation {figure}")

    def before_test(self, runner: Runner) -> None:
        """Open the bar."""
        self._advance = self._bar.enter_context(
            progress(f"scoring {self._title}", len(runner.test_dataloader))
        )

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        """Advance the bar."""
        self._advance("")

    def close(self) -> None:
        """Remove the bar."""
        self._bar.close()

    @staticmethod
    def _status(epoch: int, runner: Runner) -> str:
        return f"epoch {epoch:{len(str(runner.max_epochs))}}/{runner.max_epochs}"
