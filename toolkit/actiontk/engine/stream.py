"""Train one stream, and score a checkpoint."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader

from actiontk.config.literals import Config
from actiontk.config.schedule import in_whole_steps, schedulers_of
from actiontk.engine.checkpoint import Checkpoint, ModelCard
from actiontk.engine.feeding import Feed
from actiontk.engine.loop import ResumableLoop
from actiontk.engine.runner import ScoreMetric, StreamRunner
from actiontk.engine.workdir import StreamDir
from actiontk.evaluation.scores import Scores
from actiontk.models.recognizer import Recognizer


def fit(card: ModelCard, feeds: Mapping[str, Feed], folder: StreamDir, device: torch.device) -> None:
    """Train a stream, or continue from the checkpoint in its folder."""
    config = copy.deepcopy(card.config)  # mmengine changes the dicts that it is given.
    loader = feeds["train"].loader(config["train_dataloader"], device, config["randomness"]["seed"])
    validation = {}
    if "val" in feeds:
        validation = {
            "val_dataloader": _test_loader(feeds["val"], config, device),
            "val_cfg": {},
            "val_evaluator": [ScoreMetric(feeds["val"])],
        }
    with StreamRunner(
        card,
        lambda: starting_model(card, folder),
        folder.path,
        device,
        train_dataloader=loader,
        train_cfg={"type": ResumableLoop, "folder": folder, "data_digest": feeds["train"].digest}
        | config["train_cfg"],
        optim_wrapper=config["optim_wrapper"],
        param_scheduler=in_whole_steps(schedulers_of(config), config["train_cfg"]["max_epochs"], len(loader))
        or None,
        resume=bool(folder.epochs()),
        logger=config["default_hooks"]["logger"],
        **{key: config.get(key) for key in ("custom_hooks", "visualizer", "log_processor")},
        **validation,
    ) as runner:
        runner.train()


def starting_model(card: ModelCard, folder: StreamDir) -> Recognizer:
    """Build a model with fresh weights, or with those of the config's ``load_from``."""
    model = card.build()
    if card.config.get("load_from") and not folder.epochs():
        Checkpoint.load(Path(card.config["load_from"])).load_into(model)
    return model


def score(checkpoint: Checkpoint, feed: Feed, folder: Path, device: torch.device) -> Scores:
    """Score each clip of a feed once, logging into ``folder``."""
    card = checkpoint.card
    metric = ScoreMetric(feed)
    loader = _test_loader(feed, card.config, device)
    with StreamRunner(
        card, checkpoint.build, folder, device, test_dataloader=loader, test_cfg={}, test_evaluator=[metric]
    ) as runner:
        runner.test()
    return metric.scores


def _test_loader(feed: Feed, config: Config, device: torch.device) -> DataLoader[Any]:
    return feed.loader(config["train_dataloader"] | config.get("test_dataloader", {}), device)
