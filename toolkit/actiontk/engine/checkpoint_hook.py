"""The hook that writes checkpoints, from which a run continues bit for bit."""

import json
import math
from collections.abc import Mapping
from typing import Any

from mmengine.hooks import EarlyStoppingHook, Hook
from mmengine.runner import Runner

from actiontk.console import logger
from actiontk.engine.dist import run_on_rank0
from actiontk.engine.evaluator import best_metric
from actiontk.faults import DivergedError
from actiontk.files import write_text
from actiontk.runs.checkpoint import Checkpoint, save_checkpoint
from actiontk.runs.work_dir import StreamDir


class CheckpointHook(Hook):
    """Carries out ``default_hooks.checkpoint``, and keeps the history's file up to date.

    It stands in for mmengine's hook, which stores Python objects, and deletes an old checkpoint before the
    new one is safe. ``provenance`` goes into each checkpoint, to identify the training clips.
    """

    def __init__(
        self,
        stream: dict[str, Any],
        folder: StreamDir,
        resumed: Checkpoint | None,
        provenance: Mapping[str, Any],
    ) -> None:
        self._stream = stream
        self._options = stream["default_hooks"]["checkpoint"]
        self._folder, self._resumed, self._provenance = folder, resumed, provenance
        self._sign = -1 if self._options.get("rule") == "less" else 1
        self._best = -math.inf  # Times the sign, so that more is always better.
        self._model_meta: dict[str, Any] = {}

    def before_train_loop(self, runner: Runner) -> None:
        """Continue from the checkpoint, if there is one."""
        self._model_meta = runner.meta.to_plain()
        if self._resumed:
            self._restore(runner, self._resumed)
            run_on_rank0(lambda: self._tidy(runner))

    def after_whole_epoch(self, runner: Runner, metrics: Mapping[str, float] | None) -> None:
        """Save what is due, once an epoch has been trained and perhaps validated."""
        name = best_metric(self._stream, metrics) if metrics else None
        if metrics and name and self._sign * metrics[name] >= self._best:
            self._best = self._sign * metrics[name]
            run_on_rank0(lambda: save_checkpoint(self._snapshot(runner), self._folder.best))
        if runner.epoch % self._options["interval"] == 0 or runner.train_loop.finished:
            run_on_rank0(lambda: self._save_epoch(runner))
        run_on_rank0(lambda: self._tidy(runner))

    def _save_epoch(self, runner: Runner) -> None:
        schedulers = [
            # A scheduler's functions come back when it is rebuilt.
            {key: value for key, value in scheduler.state_dict().items() if not callable(value)}
            for scheduler in runner.param_schedulers or []
        ]
        stoppers = [
            {key: value for key, value in vars(hook).items() if type(value) in (bool, int, float)}
            for hook in _early_stoppers(runner)
        ]
        state = {
            "optimizer": runner.optim_wrapper.state_dict(),
            "param_schedulers": schedulers,
            "early_stopping": stoppers,
        }
        save_checkpoint(self._snapshot(runner) | state, self._folder.epoch(runner.epoch))

    def _tidy(self, runner: Runner) -> None:
        rows = ",\n".join(map(json.dumps, runner.train_loop.history))
        write_text(self._folder.history, f"[\n{rows}\n]\n")
        self._folder.prune(self._options["max_keep_ckpts"])

    def _snapshot(self, runner: Runner) -> dict[str, Any]:
        weights = {name: value.cpu() for name, value in runner.model.state_dict().items()}
        if not all(value.isfinite().all() for value in weights.values()):
            raise DivergedError(f"some weights of {runner.meta.stream} are not finite")
        progress = {
            "epoch": runner.epoch,
            "iter": runner.iter,
            "finished": runner.train_loop.finished,
            "best": self._best,
            "history": runner.train_loop.history,
        }
        content = {"meta": {**self._model_meta, **progress, **self._provenance}, "state_dict": weights}
        runner.call_hook("before_save_checkpoint", checkpoint=content)
        return content

    def _restore(self, runner: Runner, checkpoint: Checkpoint) -> None:
        info, content = checkpoint.info, checkpoint.content
        runner.call_hook("after_load_checkpoint", checkpoint=content)
        checkpoint.load_into(runner.model)
        runner.optim_wrapper.load_state_dict(content["optimizer"])
        for scheduler, state in zip(runner.param_schedulers or [], content["param_schedulers"], strict=True):
            scheduler.load_state_dict(state)
        # Format version 1 did not store the patience.
        for hook, state in zip(_early_stoppers(runner), content.get("early_stopping", []), strict=False):
            vars(hook).update(state)
        self._best = info["best"]
        runner.train_loop.continue_after(info["epoch"], info["iter"], info["history"], info["finished"])
        logger.info(f"{runner.meta.stream}  continuing after epoch {runner.epoch}")


def _early_stoppers(runner: Runner) -> list[EarlyStoppingHook]:
    return [hook for hook in runner.hooks if isinstance(hook, EarlyStoppingHook)]
