"""An mmengine runner for one phase of one stream."""

import copy
import itertools
import logging
import math
import multiprocessing
import sys
import tempfile
import warnings
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config as RunnerConfig
from mmengine.logging import MMLogger
from mmengine.optim import OptimWrapper
from mmengine.runner import Runner

from actiontk.config.schema import DEFAULTS
from actiontk.engine.dist import rank, world_size
from actiontk.engine.hooks import LossHook, ProgressHook
from actiontk.engine.optim_wrapper import build_optimizer
from actiontk.errors import ConfigError
from actiontk.models.device import kernel_settings, precision_on
from actiontk.models.recognizer import Recognizer
from actiontk.runs.model_meta import ModelMeta

# Runners of one name, made in one second, would share a logger and a message hub.
_serial = itertools.count()
_FALSE_ALARMS = (
    "Grad strides do not match bucket view strides",  # Along an axis of length 1, in a channels-last weight.
    "Detected call of `scheduler.step",  # While the first gradients accumulate.
)


class StreamRunner(Runner):
    """A runner on a chosen device that logs to its file. Use it in a ``with`` block.

    A ``quiet`` one neither logs its steps nor shows progress.
    """

    def __init__(
        self,
        meta: ModelMeta,
        model: Recognizer,
        folder: Path,
        device: torch.device,
        quiet: bool = False,
        **phases: Any,
    ) -> None:
        self.meta = meta
        self.device = device
        config = meta.config
        model.precision = precision_on(device, config["precision"], model.backbone)
        self._cleanup = ExitStack()
        self._cleanup.enter_context(kernel_settings(config))
        if rank():  # Only the first process writes to the work directory.
            folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        # The logger's own options count only in training; a checkpoint's config is not trusted with them.
        logger = phases.pop("logger", DEFAULTS["default_hooks"]["logger"])
        loss_interval = 1 if device.type == "cpu" and not quiet else math.gcd(10, logger.get("interval", 10))
        super().__init__(
            model=model,
            work_dir=str(folder),
            default_hooks={
                "runtime_info": LossHook(loss_interval),
                "logger": None if quiet else dict(logger),
                "timer": None if quiet else {"type": "IterTimerHook"},
                "sampler_seed": None,
                "checkpoint": phases.pop("checkpoint", None),
            },
            launcher="pytorch" if world_size() > 1 else "none",
            # The config's start method goes to the loaders, and the program's own is left as it is.
            env_cfg=config.get("env_cfg", {})
            | {"mp_cfg": {"mp_start_method": multiprocessing.get_start_method()}},
            log_level=config.get("log_level", "INFO"),
            randomness=config["randomness"],
            experiment_name=f"{meta.stream}_{next(_serial)}",
            **phases,
        )
        if not quiet:
            progress = ProgressHook(meta.stream)
            self.register_hook(progress)
            self._cleanup.callback(progress.close)
        for phase, loader in phases.items():
            if phase.endswith("_dataloader"):
                self._cleanup.callback(loader.close)
        self.cfg = RunnerConfig(copy.deepcopy(config), format_python_code=False)  # For users' hooks.

    def __enter__(self) -> "StreamRunner":
        self._cleanup.enter_context(warnings.catch_warnings())
        for message in _FALSE_ALARMS:
            warnings.filterwarnings("ignore", message)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with suppress(OSError):  # A full disk has been reported already.
            if failure:
                self.visualizer.close()
        for handler in list(self.logger.handlers):
            self.logger.removeHandler(handler)
            with suppress(OSError):
                handler.close()
        # mmengine keeps every logger, hub and visualizer for ever, by name.
        for shared in (self.logger, self.message_hub, self.visualizer, self.default_scope):
            type(shared)._instance_dict.pop(shared.instance_name, None)
        self._cleanup.close()

    def start_backends(self) -> None:
        """Give TensorBoard and the like the config, so that a missing package shows before the first step."""
        try:
            self.visualizer.add_config(self.cfg)
        except ImportError as error:
            raise ConfigError(f"A back end of the visualizer is not installed. {error}") from error

    def wrap_model(self, model_wrapper_cfg: Any, model: Recognizer) -> Recognizer:
        """Move the model to the chosen device, and share its batch statistics. The loop distributes it."""
        if world_size() > 1 and self.meta.config.get("sync_bn", True):
            model.share_batch_statistics()
        return model.to(self.device)

    def build_optim_wrapper(self, optim_wrapper: Any) -> OptimWrapper:
        """Build the stream's optimiser."""
        return build_optimizer(self.model, self.meta.config)

    def build_logger(
        self, log_level: int | str = "INFO", log_file: str | None = None, **kwargs: Any
    ) -> MMLogger:
        """Keep the log in its file. Only warnings reach the terminal, and on standard error."""
        logger = super().build_logger(log_level, log_file, **kwargs)
        for handler in logger.handlers:
            if type(handler) is logging.StreamHandler:
                handler.setStream(sys.stderr)
                handler.setLevel(max(handler.level, logging.WARNING))
        return logger

    def load_or_resume(self) -> None:
        """Load nothing: mmengine's loader is neither strict nor safe, so the loop resumes for itself."""

    def dump_config(self) -> None:
        """Write nothing: the work directory has the config."""

    def _maybe_compile(self, target: str) -> None:
        """Leave it to the loop, which compiles the model and not the optimiser's step."""

    def _log_env(self, env_cfg: Any) -> None:
        self.logger.info(
            f"device: {self.device}, processes: {world_size()}, threads: {torch.get_num_threads()},"
            f" torch: {torch.__version__}"
        )
