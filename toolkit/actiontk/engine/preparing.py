"""The checks of a stream against its data, which ``train`` and ``check`` share."""

import itertools
from collections.abc import Mapping

import torch

from actiontk.config.experiment import Experiment
from actiontk.config.schema import check_keys
from actiontk.data.dataset import Splits
from actiontk.engine.blueprint import Blueprint
from actiontk.engine.building import dry_run
from actiontk.engine.checkpoint import ModelCard
from actiontk.engine.feeding import Feed, check_sizes
from actiontk.engine.optimisation import validation_watchers
from actiontk.errors import ConfigError, IncompatibleError, some, suggest
from actiontk.registries import FUSIONS


def describe_model(name: str, blueprint: Blueprint, splits: Splits, feeds: Mapping[str, Feed]) -> ModelCard:
    """Describe the model that a stream will train, and refuse clips that it cannot take."""
    classes, spec = [str(label) for label in splits.classes], feeds["train"].input_spec()
    card = ModelCard(
        name, blueprint.config, classes, spec, dry_run(blueprint.config["model"], spec, len(classes))
    )
    check_sizes(blueprint, card, feeds.values())
    _check_custom_keys(card)
    return card


def _check_custom_keys(card: ModelCard) -> None:
    """Refuse a mistyped key, which mmengine would pass over."""
    if not (keys := card.config["optim_wrapper"].get("paramwise_cfg", {}).get("custom_keys")):
        return
    with torch.device("meta"):
        names = [name for name, _ in card.build().named_parameters()]
    for key, factors in keys.items():
        check_keys(factors, {"lr_mult": float, "decay_mult": float}, f"custom_keys.{key}.")
        if not any(key in name for name in names):
            parts = {part for name in names for part in name.split(".") if not part.isdecimal()}
            raise ConfigError(f"custom_keys has {key!r}, which is in no weight's name. {suggest(key, parts)}")


def check_validation(experiment: Experiment, blueprint: Blueprint, splits: Splits) -> None:
    """Refuse to choose anything on the test split."""
    users = ["save_best"] if blueprint.config["default_hooks"]["checkpoint"].get("save_best") else []
    users += [watcher["type"] for watcher in validation_watchers(blueprint.config)]
    if experiment.fusion and FUSIONS.class_of(experiment.fusion).needs_validation:
        users.append(experiment.fusion["type"])
    if users and not splits.val:
        raise ConfigError(
            f"{users[0]} needs a validation split, and {blueprint.config['dataset']['type']} has none;"
            " hold one out with --cfg-options dataset.validation=0.2."
        )


def check_fusable(splits: Mapping[str, Splits]) -> None:
    """Refuse streams whose test clips or classes differ."""
    contents = {
        name: {*own.classes, *(f"{record.id} ({own.classes[record.label]})" for record in own.test)}
        for name, own in splits.items()
    }
    for (name, own), (other, theirs) in itertools.pairwise(contents.items()):
        if own != theirs:
            raise IncompatibleError(
                f"The streams {name!r} and {other!r} cannot be fused, since only one has"
                f" {some(sorted(own ^ theirs))}; give them one dataset."
            )
