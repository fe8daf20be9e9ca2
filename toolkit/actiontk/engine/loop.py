"""The training loop, with checkpoints from which a run continues bit for bit."""

import json
import time
from typing import Any

import numpy as np
import torch
from mmengine.runner import EpochBasedTrainLoop, set_random_seed

from actiontk.console import say
from actiontk.engine.checkpoint import Checkpoint, save_checkpoint
from actiontk.engine.hooks import diverged
from actiontk.engine.workdir import StreamDir
from actiontk.errors import RunError
from actiontk.files import write_text


class ResumableLoop(EpochBasedTrainLoop):
    """Trains by epochs, starting from the newest checkpoint in ``folder``.

    It saves for itself, since mmengine's hook deletes an old checkpoint before the new one is safe.
    ``data_digest`` identifies the training clips.
    """

    def __init__(self, folder: StreamDir, data_digest: str, **options: Any) -> None:
        super().__init__(**options)
        self._folder = folder
        self._data_digest = data_digest
        self._saving = self.runner.card.config["default_hooks"]["checkpoint"]
        self._best = -1.0
        self._history: list[dict[str, float]] = []

    def run(self) -> torch.nn.Module:
        """Train, validate and save, until the last epoch or until a hook says to stop."""
        if checkpoints := self._folder.epochs():
            self._restore(Checkpoint.load(checkpoints[-1]))
        self.runner.call_hook("before_train")
        while not self._finished:
            # Each epoch has a seed of its own, so no random state needs saving.
            set_random_seed(int(np.random.SeedSequence([self.runner.seed, self.epoch]).generate_state(1)[0]))
            self.dataloader.batch_sampler.set_epoch(self.epoch)
            began, rate = time.monotonic(), self.runner.optim_wrapper.get_lr()["lr"][0]
            self.run_epoch()
            loss = float(self.runner.message_hub.get_scalar("train/loss").mean(len(self.dataloader)))
            seconds = round(time.monotonic() - began, 3)
            self._history.append({"epoch": self.epoch, "loss": loss, "lr": float(rate), "seconds": seconds})
            due = self.epoch >= self.val_begin and self.epoch % self.val_interval == 0
            if self.runner.val_loop and (due or self._finished):
                self._validate()
            if self.epoch % self._saving["interval"] == 0 or self._finished:
                self._save_epoch()
            self._save_history()
        self.runner.call_hook("after_train")
        model: torch.nn.Module = self.runner.model
        return model

    @property
    def _finished(self) -> bool:
        return bool(self.epoch >= self.max_epochs or self.stop_training)

    def _validate(self) -> None:
        metrics = self.runner.val_loop.run()
        self._history[-1]["val_top1"] = float(metrics["accuracy/top1"])
        if (name := self._saving.get("save_best")) and (score := metrics[f"accuracy/{name}"]) >= self._best:
            self._best = score
            save_checkpoint(self._snapshot(), self._folder.best)

    def _save_epoch(self) -> None:
        schedulers = [
            # A scheduler's functions come back when it is rebuilt.
            {key: value for key, value in scheduler.state_dict().items() if not callable(value)}
            for scheduler in self.runner.param_schedulers or []
        ]
        state = {"optimizer": self.runner.optim_wrapper.state_dict(), "param_schedulers": schedulers}
        save_checkpoint(self._snapshot() | state, self._folder.epoch(self.epoch))
        if (keep := self._saving["max_keep_ckpts"]) > 0:
            for old in self._folder.epochs()[:-keep]:
                old.unlink()

    def _save_history(self) -> None:
        write_text(self._folder.history, json.dumps(self._history) + "\n")

    def _snapshot(self) -> dict[str, Any]:
        weights = {name: value.cpu() for name, value in self.runner.model.state_dict().items()}
        if not all(value.isfinite().all() for value in weights.values()):
            raise diverged(self.runner, "some weights are not finite")
        progress = {"epoch": self.epoch, "iter": self.iter, "finished": self._finished, "best": self._best}
        meta = (
            self.runner.card.to_meta()
            | progress
            | {"data_digest": self._data_digest, "history": self._history}
        )
        content = {"meta": meta, "state_dict": weights}
        self.runner.call_hook("before_save_checkpoint", checkpoint=content)
        return content

    def _restore(self, checkpoint: Checkpoint) -> None:
        meta, content = checkpoint.meta, checkpoint.content
        if meta["data_digest"] != self._data_digest or checkpoint.card.classes != self.runner.card.classes:
            raise RunError(
                f"Cannot resume from {checkpoint.path}: the training clips or their labels have changed."
            )
        self.runner.call_hook("after_load_checkpoint", checkpoint=content)
        checkpoint.load_into(self.runner.model)
        self.runner.optim_wrapper.load_state_dict(content["optimizer"])
        for scheduler, state in zip(
            self.runner.param_schedulers or [], content["param_schedulers"], strict=True
        ):
            scheduler.load_state_dict(state)
        self._epoch, self._iter, self._best = meta["epoch"], meta["iter"], meta["best"]
        self._history = meta["history"]
        self._save_history()
        self.stop_training = meta["finished"]
        self.runner.optim_wrapper.initialize_count_status(self.runner.model, self.iter, self.max_iters)
        say(f"{self.runner.card.stream}  continuing after epoch {self.epoch}")
