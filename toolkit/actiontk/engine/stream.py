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
from actiontk.console import say
from actiontk.engine.checkpoint import Checkpoint, ModelCard
from actiontk.engine.device import precision_on
from actiontk.engine.feeding import Feed
from actiontk.engine.identity import digest, id_hashes
from actiontk.engine.loop import ResumableLoop
from actiontk.engine.metric import ScoreMetric
from actiontk.engine.optimisation import optim_wrapper_config
from actiontk.engine.ranks import on_first, ranks
from actiontk.engine.runner import StreamRunner
from actiontk.engine.workdir import StreamDir
from actiontk.evaluation.scores import Scores
from actiontk.models.recognizer import Recognizer
from actiontk.registries import BACKBONES


@dataclass(frozen=True)
class StreamJob:
    """A stream that has passed every check. It starts from a model, or continues from its checkpoint."""

    card: ModelCard
    feeds: Mapping[str, Feed]
    start: Recognizer | Checkpoint

    def run(self, folder: StreamDir, device: torch.device) -> None:
        """Train and score the stream."""
        config = self.card.config
        where = f"{ranks()} x {device.type}" if ranks() > 1 else device
        backbone = config["model"]["backbone"]["type"]
        precision = precision_on(device, config["precision"], BACKBONES.require(backbone)).training
        say(f"{self.card.stream}  {backbone} on {where} in {precision}, saving to {folder.path}")
        self._fit(folder, device)
        saved = on_first(lambda: Checkpoint.load(folder.final()))
        # With this run's loader options, which a resume may have changed.
        checkpoint = Checkpoint(saved.path, self.card, saved.content)
        # The test scores come last, since they mark the stream finished.
        for split, path in [("val", folder.val_scores), ("test", folder.scores)]:
            if split in self.feeds:
                on_first(partial(score(checkpoint, self.feeds[split], folder.path, device).save, path))

    def _fit(self, folder: StreamDir, device: torch.device) -> None:
        config = copy.deepcopy(self.card.config)  # mmengine changes the dicts that it is given.
        train = self.feeds["train"]
        loader = train.loader(_loader_options(config), device, config["randomness"]["seed"])
        resumed = self.start if isinstance(self.start, Checkpoint) else None
        validation = {}
        if val := self.feeds.get("val"):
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
            self.card,
            self.start if isinstance(self.start, Recognizer) else self.card.build(),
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


def score(checkpoint: Checkpoint, feed: Feed, folder: Path, device: torch.device) -> Scores:
    """Score each clip of a feed once, logging into ``folder``."""
    card = checkpoint.card
    metric = ScoreMetric(feed)
    loader = _test_loader(feed, card.config, device)
    with StreamRunner(
        card, checkpoint.build(), folder, device, test_dataloader=loader, test_cfg={}, test_evaluator=[metric]
    ) as runner:
        runner.test()
    return metric.scores


def _loader_options(config: Config) -> Config:
    return {**config["train_dataloader"], **config.get("env_cfg", {}).get("mp_cfg", {})}


def _test_loader(feed: Feed, config: Config, device: torch.device) -> DataLoader[Any]:
    return feed.loader(_loader_options(config) | config.get("test_dataloader", {}), device)
