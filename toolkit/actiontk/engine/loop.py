"""The training loop."""

import math
import time
from typing import Any

import numpy as np
import torch
from mmengine.dist import broadcast
from mmengine.runner import EpochBasedTrainLoop, set_random_seed

from actiontk.engine.dist import rank, world_size
from actiontk.engine.evaluator import PREFIX
from actiontk.engine.model_wrapper import wrap_for_training
from actiontk.loading.batch import Batch


class ResumableLoop(EpochBasedTrainLoop):
    """Trains by epochs, each of which depends only on the state that a checkpoint holds.

    Hooks also hear the events ``before_train_loop``, ``after_early_stop`` and ``after_whole_epoch``.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.history: list[dict[str, float]] = []

    @property
    def finished(self) -> bool:
        """Whether the last epoch is done, or a hook has said to stop."""
        return bool(self.epoch >= self.max_epochs or self.stop_training)

    def continue_after(self, epoch: int, step: int, history: list[dict[str, float]], finished: bool) -> None:
        """Take up the progress of an earlier run."""
        self._epoch, self._iter = epoch, step
        self.history, self.stop_training = history, finished

    def run(self) -> torch.nn.Module:
        """Train and validate, until the last epoch or until a hook says to stop."""
        model: torch.nn.Module = self.runner.model
        self.runner.call_hook("before_train_loop")
        self._wrapped = wrap_for_training(model, self.runner.meta.config)
        self.runner.call_hook("before_train")
        while not self.finished:
            self.run_epoch()
            due = self.epoch >= self.val_begin and self.epoch % self.val_interval == 0
            metrics = self._validate() if self.runner.val_loop and (due or self.finished) else None
            if self.stop_training and self.epoch < self.max_epochs:
                self.runner.call_hook("after_early_stop")
            self.runner.call_hook("after_whole_epoch", metrics=metrics)
        self.runner.call_hook("after_train")
        return model

    def run_epoch(self) -> None:
        """Train for an epoch, and add it to the history."""
        # Each epoch has its own seed and ends with an update, so no random state or gradient needs saving.
        seeds = np.random.SeedSequence([self.runner.seed, self.epoch, rank()])
        set_random_seed(int(seeds.generate_state(1)[0]))
        self.dataloader.batch_sampler.set_epoch(self.epoch)
        self.runner.optim_wrapper.initialize_count_status(self.runner.model, 0, len(self.dataloader))
        rates, began = self.runner.optim_wrapper.get_lr(), time.monotonic()
        super().run_epoch()
        self.history.append(
            {
                "epoch": self.epoch,
                "loss": float(self.runner.message_hub.get_scalar("train/loss").mean(len(self.dataloader))),
                "lr": float(rates.get("base_lr", rates["lr"])[0]),
                "seconds": round(time.monotonic() - began, 3),
            }
        )

    def run_iter(self, idx: int, data_batch: Batch) -> None:
        """Take a step on this process's share of a batch."""
        self.runner.call_hook("before_train_iter", batch_idx=idx, data_batch=data_batch)
        weight = self.dataloader.batch_sampler.weights[idx]
        outputs = self.runner.model.train_step(data_batch, self.runner.optim_wrapper, self._wrapped, weight)
        self.runner.call_hook("after_train_iter", batch_idx=idx, data_batch=data_batch, outputs=outputs)
        self._iter += 1

    def _validate(self) -> dict[str, float]:
        if world_size() > 1:  # All use the batch statistics that will be saved.
            for buffer in self.runner.model.buffers():
                broadcast(buffer)
        metrics: dict[str, float] = self.runner.val_loop.run()
        main = self.runner.model.task.main_metric
        self.history[-1][f"val_{main}"] = metrics[f"{PREFIX}/{main}"]
        for name, value in metrics.items():
            if not name.startswith(f"{PREFIX}/") and math.isfinite(value):
                self.history[-1].setdefault(f"val_{name}", value)
        return metrics
