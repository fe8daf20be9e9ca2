"""Train one stream, and score a checkpoint. Every process of a job calls these together."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader

from actiontk.config.literals import Config
from actiontk.config.schedule import in_whole_steps, schedulers_of
from actiontk.console import logger
from actiontk.data.identity import digest, id_hashes
from actiontk.engine.dist import run_on_rank0, world_size
from actiontk.engine.evaluator import ScoreMetric
from actiontk.engine.loop import ResumableLoop
from actiontk.engine.optim import optim_wrapper_config
from actiontk.engine.runner import StreamRunner
from actiontk.evaluation.scores import Scores
from actiontk.loading.split_data import SplitData
from actiontk.models.device import precision_on
from actiontk.models.recognizer import Recognizer
from actiontk.plugins.registries import BACKBONES
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.model_meta import ModelMeta
from actiontk.runs.work_dir import StreamDir


@dataclass(frozen=True)
class StreamJob:
    """A stream that has passed every check. It starts from a model, or continues from its checkpoint."""

    meta: ModelMeta
    data: Mapping[str, SplitData]
    start: Recognizer | Checkpoint

    def run(self, folder: StreamDir, device: torch.device) -> None:
        """Train and score the stream."""
        config = self.meta.config
        where = f"{world_size()} x {device.type}" if world_size() > 1 else device
        backbone = config["model"]["backbone"]["type"]
        precision = precision_on(device, config["precision"], BACKBONES.require(backbone)).training
        logger.info(f"{self.meta.stream}  {backbone} on {where} in {precision}, saving to {folder.path}")
        self._fit(folder, device)
        saved = run_on_rank0(lambda: Checkpoint.load(folder.final()))
        # With this run's loader options, which a resume may have changed.
        checkpoint = Checkpoint(saved.path, self.meta, saved.content)
        # The test scores come last, since they mark the stream finished.
        for split, path in [("val", folder.val_scores), ("test", folder.scores)]:
            if split in self.data:
                run_on_rank0(partial(score(checkpoint, self.data[split], folder.path, device).save, path))

    def _fit(self, folder: StreamDir, device: torch.device) -> None:
        config = copy.deepcopy(self.meta.config)  # mmengine changes the dicts that it is given.
        train = self.data["train"]
        loader = train.loader(_loader_options(config), device, config["randomness"]["seed"])
        resumed = self.start if isinstance(self.start, Checkpoint) else None
        validation = {}
        if val := self.data.get("val"):
            validation = {
                "val_dataloader": _test_loader(val, config, device),
                "val_cfg": {},
                "val_evaluator": [ScoreMetric(val)],
            }
        data = {"data_digest": digest(train.records), "training_clips": id_hashes(train.records)}
        loop = {"type": ResumableLoop, "folder": folder, "resumed": resumed, "data": data}
        schedule = in_whole_steps(schedulers_of(config), config["train_cfg"]["max_epochs"], len(loader))
        visualizer = config.get("visualizer")
        with StreamRunner(
            self.meta,
            self.start if isinstance(self.start, Recognizer) else self.meta.build(),
            folder.path,
            device,
            train_dataloader=loader,
            train_cfg=loop | config["train_cfg"],
            optim_wrapper=optim_wrapper_config(config),
            param_scheduler=schedule or None,
            resume=resumed is not None,
            logger=config["default_hooks"]["logger"],
            visualizer={"type": "Visualizer"} | visualizer if visualizer else None,
            custom_hooks=config.get("custom_hooks"),
            log_processor=config.get("log_processor"),
            **validation,
        ) as runner:
            if visualizer:
                runner.start_backends()
            runner.train()


def score(checkpoint: Checkpoint, split_data: SplitData, folder: Path, device: torch.device) -> Scores:
    """Score each clip of a split_data once, logging into ``folder``."""
    meta = checkpoint.meta
    metric = ScoreMetric(split_data)
    loader = _test_loader(split_data, meta.config, device)
    with StreamRunner(
        meta, checkpoint.build(), folder, device, test_dataloader=loader, test_cfg={}, test_evaluator=[metric]
    ) as runner:
        runner.test()
    return metric.scores


def _loader_options(config: Config) -> Config:
    return {**config["train_dataloader"], **config.get("env_cfg", {}).get("mp_cfg", {})}


def _test_loader(split_data: SplitData, config: Config, device: torch.device) -> DataLoader[Any]:
    return split_data.loader(_loader_options(config) | config.get("test_dataloader", {}), device)
