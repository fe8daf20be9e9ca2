"""Train one stream, and score a checkpoint. Every process of a job calls these together."""

import copy
import gc
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader

from actiontk.config.literals import Config
from actiontk.config.schedule import in_whole_steps, schedulers_of
from actiontk.console import logger
from actiontk.engine.checkpoint_hook import CheckpointHook
from actiontk.engine.checks import validation_watchers
from actiontk.engine.dist import run_on_rank0, world_size
from actiontk.engine.evaluator import ScoreMetric, build_evaluator
from actiontk.engine.loop import ResumableLoop
from actiontk.engine.runner import StreamRunner
from actiontk.engine.trial import parts_that_fit, prepare_for_training
from actiontk.evaluation.scores import Scores
from actiontk.loading.split_data import SplitData
from actiontk.models.allocator import reuse_freed_memory
from actiontk.models.device import precision_on
from actiontk.models.recognizer import Recognizer
from actiontk.models.task import task_of
from actiontk.plugins.registries import BACKBONES
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.model_meta import ModelMeta
from actiontk.runs.work_dir import StreamDir


@dataclass(frozen=True)
class StreamJob:
    """A stream that has passed every check.

    Attributes:
        meta: The model's description, with the stream's config.
        data: The splits, by name.
        start: The model that is trained, in place; or the checkpoint to continue from.
        provenance: Plain values that go into each checkpoint, to identify the training clips.
        parts: The parts in which a batch fits the device, once ``tried`` has found them.
    """

    meta: ModelMeta
    data: Mapping[str, SplitData]
    start: Recognizer | Checkpoint
    provenance: Mapping[str, Any] = field(default_factory=dict)
    parts: int | None = None

    def tried(self, device: torch.device) -> "StreamJob":
        """Take a trial step, so that a stream that cannot train is refused before any has begun."""
        if self.parts:
            return self
        if device.type == "cpu":
            reuse_freed_memory()
        parts = parts_that_fit(self.meta, self.data["train"], device)
        _release(device)
        if parts > 1:
            logger.info(
                f"{self.meta.stream}  a batch does not fit in memory, so each step takes it in {parts} parts"
            )
        return replace(self, parts=parts)

    def run(self, folder: StreamDir, device: torch.device) -> None:
        """Train and score the stream."""
        config = self.meta.config
        where = f"{world_size()} x {device.type}" if world_size() > 1 else device
        backbone = config["model"]["backbone"]["type"]
        precision = precision_on(device, config["precision"], BACKBONES.require(backbone)).training
        logger.info(f"{self.meta.stream}  {backbone} on {where} in {precision}, saving to {folder.path}")
        self.tried(device)._fit(folder, device)
        _release(device, [self.start])
        saved = run_on_rank0(lambda: Checkpoint.load(folder.final()))
        # With this run's loader options, which a resume may have changed.
        checkpoint = Checkpoint(saved.path, self.meta, saved.content)
        # The test scores come last, since they mark the stream finished.
        for split, path in [("val", folder.val_scores), ("test", folder.scores)]:
            if split in self.data:
                scores = score(checkpoint, self.data[split], folder.path, device, split)
                run_on_rank0(partial(scores.save, path))
        _release(device)

    def fit_and_score(self, device: torch.device) -> Scores:
        """Train, and score the test split with the final weights. Nothing is validated, shown or saved."""
        scores = self.tried(device)._fit_and_score(device)
        _release(device, [self.start])
        return scores

    def _fit(self, folder: StreamDir, device: torch.device) -> None:
        config = copy.deepcopy(self.meta.config)  # mmengine changes the dicts that it is given.
        resumed = self.start if isinstance(self.start, Checkpoint) else None
        visualizer = config.get("visualizer")
        options = {
            "resume": resumed is not None,
            "logger": config["default_hooks"]["logger"],
            "checkpoint": CheckpointHook(config, folder, resumed, self.provenance),
            "visualizer": {"type": "Visualizer"} | visualizer if visualizer else None,
            "log_processor": config.get("log_processor"),
        }
        if "val" in self.data:
            loader = _scoring_loader(self.data["val"], config, device, "val")
            metric = ScoreMetric(self.data["val"], task_of(config), build_evaluator(config))
            options |= {"val_dataloader": loader, "val_cfg": {}, "val_evaluator": [metric]}
        with self._runner(config, folder.path, device, **options) as runner:
            if visualizer:
                runner.start_backends()
            runner.train()

    def _fit_and_score(self, device: torch.device) -> Scores:
        config = copy.deepcopy(self.meta.config)
        watchers = validation_watchers(config)
        config["custom_hooks"] = [hook for hook in config.get("custom_hooks", []) if hook not in watchers]
        config["param_scheduler"] = [part for part in schedulers_of(config) if part not in watchers]
        metric = ScoreMetric(self.data["test"], task_of(config))
        loader = _scoring_loader(self.data["test"], config, device, "test")
        testing = {"test_dataloader": loader, "test_cfg": {}, "test_evaluator": [metric]}
        with (
            tempfile.TemporaryDirectory() as folder,
            self._runner(config, Path(folder), device, quiet=True, **testing) as runner,
        ):
            runner.train()
            runner.test_loop.run()  # runner.test() would start the hooks again, and lose averaged weights.
        return metric.scores

    def _runner(self, config: Config, folder: Path, device: torch.device, **options: Any) -> StreamRunner:
        train = self.data["train"]
        loading = _loader_options(config) | {"batch_augments": config.get("batch_augments", [])}
        loader = train.loader(loading, device, config["randomness"]["seed"])
        model = self.start if isinstance(self.start, Recognizer) else self.meta.build()
        prepare_for_training(model, config, train.class_counts(loading), device)
        model.parts = self.parts or 1
        schedule = in_whole_steps(schedulers_of(config), config["train_cfg"]["max_epochs"], len(loader))
        return StreamRunner(
            self.meta,
            model,
            folder,
            device,
            train_dataloader=loader,
            train_cfg={"type": ResumableLoop} | config["train_cfg"],
            optim_wrapper=config["optim_wrapper"],
            param_scheduler=schedule or None,
            custom_hooks=config.get("custom_hooks"),
            **options,
        )


def score(
    checkpoint: Checkpoint, split_data: SplitData, folder: Path, device: torch.device, split: str = "test"
) -> Scores:
    """Score each clip of a split once, logging into ``folder``."""
    meta = checkpoint.meta
    metric = ScoreMetric(split_data, task_of(meta.config))
    loader = _scoring_loader(split_data, meta.config, device, split)
    with StreamRunner(
        meta, checkpoint.build(), folder, device, test_dataloader=loader, test_cfg={}, test_evaluator=[metric]
    ) as runner:
        runner.test()
    return metric.scores


def _release(device: torch.device, finished: Iterable[object] = ()) -> None:
    """Give a GPU's memory back for the next stream. A runner and its loops refer to each other."""
    if device.type == "cuda":
        for model in finished:
            if isinstance(model, Recognizer):
                model.cpu()
        gc.collect()
        torch.cuda.empty_cache()


def _loader_options(config: Config) -> Config:
    return {**config["train_dataloader"], **config.get("env_cfg", {}).get("mp_cfg", {})}


def _scoring_loader(
    split_data: SplitData, config: Config, device: torch.device, split: str
) -> DataLoader[Any]:
    """Unless they have options of their own, testing follows training, and validation follows testing."""
    options = _loader_options(config) | config.get("test_dataloader", {})
    return split_data.loader(options | config.get(f"{split}_dataloader", {}), device)
