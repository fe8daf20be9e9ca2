"""The checks of a stream against its data, which ``train`` and ``check`` share."""

import itertools
from collections.abc import Mapping

import torch

from actiontk.apis.stream_data import check_sizes
from actiontk.config.experiment import Experiment
from actiontk.config.schema import check_keys
from actiontk.config.stream_spec import StreamSpec, naming_stream
from actiontk.data.dataset import Splits
from actiontk.engine.optim import check_training_setup, validation_watchers
from actiontk.errors import ConfigError, IncompatibleError, some, suggest
from actiontk.evaluation.fusion import introduce
from actiontk.loading.split_data import SplitData
from actiontk.models.build import dry_run
from actiontk.plugins.registries import FUSIONS
from actiontk.runs.model_meta import ModelMeta


def describe_model(name: str, spec: StreamSpec, splits: Splits, data: Mapping[str, SplitData]) -> ModelMeta:
    """Describe the model that a stream will train, and refuse clips that it cannot take."""
    classes, input_spec = [str(label) for label in splits.classes], data["train"].input_spec()
    features = dry_run(spec.config["model"], input_spec, len(classes))
    meta = ModelMeta(name, spec.config, classes, input_spec, features, spec.timing)
    check_sizes(spec, meta, data.values())
    _check_custom_keys(meta)
    return meta


def _check_custom_keys(meta: ModelMeta) -> None:
    """Refuse a mistyped key, which mmengine would pass over."""
    if not (keys := meta.config["optim_wrapper"].get("paramwise_cfg", {}).get("custom_keys")):
        return
    with torch.device("meta"):
        names = [name for name, _ in meta.build().named_parameters()]
    for key, factors in keys.items():
        check_keys(factors, {"lr_mult": float, "decay_mult": float}, f"custom_keys.{key}.")
        if not any(key in name for name in names):
            parts = {part for name in names for part in name.split(".") if not part.isdecimal()}
            raise ConfigError(f"custom_keys has {key!r}, which is in no weight's name. {suggest(key, parts)}")


def check_validation(experiment: Experiment, spec: StreamSpec, splits: Splits) -> None:
    """Refuse to choose anything on the test split."""
    users = ["save_best"] if spec.config["default_hooks"]["checkpoint"].get("save_best") else []
    users += [watcher["type"] for watcher in validation_watchers(spec.config)]
    if experiment.fusion and FUSIONS.class_of(experiment.fusion).needs_validation:
        users.append(experiment.fusion["type"])
    if users and not splits.val:
        raise ConfigError(
            f"{users[0]} needs a validation split, and {spec.config['dataset']['type']} has none;"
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


def check_experiment(experiment: Experiment) -> dict[str, StreamSpec]:
    """Check every stream and the fusion, without data. Return each stream's spec."""
    specs = {}
    for name, config in experiment.streams.items():
        with naming_stream(name, experiment):
            spec = specs[name] = StreamSpec(config)
            spec.dry_run()
            check_training_setup(config)
    if experiment.fusion:
        introduce(FUSIONS.build(experiment.fusion), list(experiment.streams))
    return specs
