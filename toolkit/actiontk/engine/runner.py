"""An mmengine runner for one phase of one stream."""

import copy
import itertools
import logging
import math
import multiprocessing
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config as RunnerConfig
from mmengine.evaluator import BaseMetric
from mmengine.logging import MMLogger
from mmengine.runner import Runner

from actiontk.engine.checkpoint import ModelCard
from actiontk.engine.device import uses_bf16
from actiontk.engine.feeding import Feed
from actiontk.engine.hooks import LossHook, ProgressHook
from actiontk.errors import RunError
from actiontk.evaluation.metrics import accuracies
from actiontk.evaluation.scores import Scores
from actiontk.models.recognizer import Recognizer

_serial = (
    itertools.count()
)  # Runners of one name, made in one second, would share a logger and a message hub.


class StreamRunner(Runner):
    """A runner on a chosen device that logs to its file. Use it in a ``with`` block."""

    def __init__(
        self,
        card: ModelCard,
        build: Callable[[], Recognizer],
        folder: Path,
        device: torch.device,
        **phases: Any,
    ) -> None:
        self.card = card
        self.device = device
        self._progress = ProgressHook(card.stream)
        config = card.config
        # The logger's own options count only in training; a checkpoint's config is not trusted with them.
        logger = phases.pop("logger", {"type": "LoggerHook", "interval": 50})
        start_method = {"mp_start_method": multiprocessing.get_start_method()}
        super().__init__(
            model=build,  # type: ignore[arg-type]
            work_dir=str(folder),
            default_hooks={
                "runtime_info": LossHook(
                    1 if device.type == "cpu" else math.gcd(10, logger.get("interval", 10))
                ),
                "logger": dict(logger),
                "sampler_seed": None,  # type: ignore[dict-item]
                "checkpoint": None,  # type: ignore[dict-item]
            },
            env_cfg={"mp_cfg": start_method, "cudnn_benchmark": False} | config.get("env_cfg", {}),
            log_level=config.get("log_level", "INFO"),
            randomness=config["randomness"],
            experiment_name=f"{card.stream}_{next(_serial)}",
            **phases,
        )
        self.register_hook(self._progress)
        self.cfg = RunnerConfig(copy.deepcopy(config), format_python_code=False)  # For users' hooks.

    def __enter__(self) -> "StreamRunner":
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.close()
        for handler in list(self.logger.handlers):
            self.logger.removeHandler(handler)
            handler.close()
        # mmengine keeps every logger, hub and visualizer for ever, by name.
        for shared in (self.logger, self.message_hub, self.visualizer):
            type(shared)._instance_dict.pop(shared.instance_name, None)

    def build_model(self, model: Any) -> Recognizer:
        """Build the model here, after the seed has been set."""
        built: Recognizer = model()
        built.bf16 = uses_bf16(self.card.config["precision"], self.device)
        return built

    def wrap_model(self, model_wrapper_cfg: Any, model: torch.nn.Module) -> torch.nn.Module:
        """Move the model to the chosen device."""
        return model.to(self.device)

    def build_logger(
        self, log_level: int | str = "INFO", log_file: str | None = None, **kwargs: Any
    ) -> MMLogger:
        """Keep the log in its file. Only warnings reach the terminal, and on standard error."""
        logger = super().build_logger(log_level, log_file, **kwargs)
        for handler in logger.handlers:
            if type(handler) is logging.StreamHandler:
                handler.setStream(sys.stderr)
                handler.setLevel(logging.WARNING)
        return logger

    def load_or_resume(self) -> None:
        """Load nothing: mmengine's loader is neither strict nor safe, so the loop resumes for itself."""

    def dump_config(self) -> None:
        """Write nothing: the work directory has the config."""

    def _log_env(self, env_cfg: Any) -> None:
        self.logger.info(
            f"device: {self.device}, threads: {torch.get_num_threads()}, torch: {torch.__version__}"
        )


class ScoreMetric(BaseMetric):
    """Gathers the probabilities of a split's clips into ``scores``."""

    default_prefix = "accuracy"

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self._ids = [record.id for record in feed.records]
        self._labels = feed.samples.labels
        self._classes = feed.samples.metainfo["classes"]
        self.scores: Scores

    def process(self, data_batch: Any, data_samples: Sequence[Any]) -> None:
        """Keep a batch's rows with their clips' indices."""
        self.results += zip(data_batch.indices.tolist(), (row.tolist() for row in data_samples), strict=True)

    def compute_metrics(self, results: list[Any]) -> dict[str, float]:
        """Put the rows in the order of the records, and return the accuracies."""
        rows = dict(results)
        probabilities = np.array([rows[index] for index in range(len(self._ids))], np.float32)
        try:
            self.scores = Scores(self._ids, self._labels, self._classes, probabilities)
        except ValueError as error:
            raise RunError(f"The model's output is unusable: {error}. Has training diverged?") from error
        return accuracies(self.scores)
