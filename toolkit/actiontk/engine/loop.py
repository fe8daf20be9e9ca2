"""The training loop, with checkpoints from which a run continues bit for bit."""

import json
import time
from typing import Any

import numpy as np
import torch
from mmengine.dist import broadcast
from mmengine.runner import EpochBasedTrainLoop, set_random_seed

from actiontk.console import logger
from actiontk.engine.dist import rank, run_on_rank0, world_size
from actiontk.engine.model_wrapper import wrap_for_training
from actiontk.faults import DivergedError
from actiontk.files import write_text
from actiontk.loading.dataloader import Batch
from actiontk.runs.checkpoint import Checkpoint, save_checkpoint
from actiontk.runs.work_dir import StreamDir


class ResumableLoop(EpochBasedTrainLoop):
    """Trains by epochs, from the start or from the checkpoint ``resumed``.

    It saves for itself, since mmengine's hook deletes an old checkpoint before the new one is safe.
    ``data`` goes into each checkpoint, to identify the training clips.
    """

    def __init__(
        self, folder: StreamDir, resumed: Checkpoint | None, data: dict[str, Any], **options: Any
    ) -> None:
        super().__init__(**options)
        self._folder, self._resumed, self._data = folder, resumed, data
        self._saving = self.runner.meta.config["default_hooks"]["checkpoint"]
        self._best = -1.0
        self._history: list[dict[str, float]] = []

    def run(self) -> torch.nn.Module:
        """Train, validate and save, until the last epoch or until a hook says to stop."""
        model: torch.nn.Module = self.runner.model
        if self._resumed:
            self._restore(self._resumed)
            run_on_rank0(self._tidy)
        self._wrapped = wrap_for_training(model, self.runner.meta.config)
        self.runner.call_hook("before_train")
        while not self._finished:
            self.run_epoch()
            due = self.epoch >= self.val_begin and self.epoch % self.val_interval == 0
            if self.runner.val_loop and (due or self._finished):
                self._validate()
            if self.stop_training and self.epoch < self.max_epochs:
                self.runner.call_hook("after_early_stop")
            if self.epoch % self._saving["interval"] == 0 or self._finished:
                run_on_rank0(self._save_epoch)
            run_on_rank0(self._tidy)
        self.runner.call_hook("after_train")
        return model

    def run_epoch(self) -> None:
        """Train for an epoch, and add it to the history."""
        # Each epoch has its own seed and ends with an update, so no random state or gradient needs saving.
        set_random_seed(
            int(np.random.SeedSequence([self.runner.seed, self.epoch, rank()]).generate_state(1)[0])
        )
        self.dataloader.batch_sampler.set_epoch(self.epoch)
        self.runner.optim_wrapper.initialize_count_status(self.runner.model, 0, len(self.dataloader))
        rates, began = self.runner.optim_wrapper.get_lr(), time.monotonic()
        super().run_epoch()
        self._history.append(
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

    @property
    def _finished(self) -> bool:
        return bool(self.epoch >= self.max_epochs or self.stop_training)

    def _validate(self) -> None:
        if world_size() > 1:  # All use the batch statistics that will be saved.
            for buffer in self.runner.model.buffers():
                broadcast(buffer)
        metrics = self.runner.val_loop.run()
        self._history[-1]["val_top1"] = float(metrics["accuracy/top1"])
        if (name := self._saving.get("save_best")) and (score := metrics[f"accuracy/{name}"]) >= self._best:
            self._best = float(score)
            run_on_rank0(lambda: save_checkpoint(self._snapshot(), self._folder.best))

    def _save_epoch(self) -> None:
        schedulers = [
            # A scheduler's functions come back when it is rebuilt.
            {key: value for key, value in scheduler.state_dict().items() if not callable(value)}
            for scheduler in self.runner.param_schedulers or []
        ]
        state = {"optimizer": self.runner.optim_wrapper.state_dict(), "param_schedulers": schedulers}
        save_checkpoint(self._snapshot() | state, self._folder.epoch(self.epoch))

    def _tidy(self) -> None:
        write_text(self._folder.history, "[\n" + ",\n".join(map(json.dumps, self._history)) + "\n]\n")
        self._folder.prune(self._saving["max_keep_ckpts"])

    def _snapshot(self) -> dict[str, Any]:
        weights = {name: value.cpu() for name, value in self.runner.model.state_dict().items()}
        if not all(value.isfinite().all() for value in weights.values()):
            raise DivergedError(f"some weights of {self.runner.meta.stream} are not finite")
        progress = {"epoch": self.epoch, "iter": self.iter, "finished": self._finished, "best": self._best}
        progress |= {"history": self._history, **self._data}
        content = {"meta": self.runner.meta.to_plain() | progress, "state_dict": weights}
        self.runner.call_hook("before_save_checkpoint", checkpoint=content)
        return content

    def _restore(self, checkpoint: Checkpoint) -> None:
        info, content = checkpoint.info, checkpoint.content
        self.runner.call_hook("after_load_checkpoint", checkpoint=content)
        checkpoint.load_into(self.runner.model)
        self.runner.optim_wrapper.load_state_dict(content["optimizer"])
        for scheduler, state in zip(
            self.runner.param_schedulers or [], content["param_schedulers"], strict=True
        ):
            scheduler.load_state_dict(state)
        self._epoch, self._iter, self._best = info["epoch"], info["iter"], info["best"]
        self._history, self.stop_training = info["history"], info["finished"]
        logger.info(f"{self.runner.meta.stream}  continuing after epoch {self.epoch}")
