"""The checks of a stream against its data, which ``train`` and ``check`` share."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import replace
from operator import itemgetter

from actiontk.apis.figures import metrics_for_testing
from actiontk.config.experiment import Experiment
from actiontk.config.stream_spec import StreamSpec, naming_stream
from actiontk.console import logger
from actiontk.data.dataset import Splits
from actiontk.engine.checks import check_against_model, check_training_setup, validation_watchers
from actiontk.errors import ConfigError, IncompatibleError, some
from actiontk.evaluation.fusion import introduce
from actiontk.loading.split_data import SplitData
from actiontk.models.build import dry_run
from actiontk.plugins.registries import FUSIONS
from actiontk.runs.model_meta import ModelMeta


def describe_model(name: str, spec: StreamSpec, splits: Splits, data: Mapping[str, SplitData]) -> ModelMeta:
    """Describe the model that a stream will train, and refuse clips that it cannot take."""
    classes, input_spec = [str(label) for label in splits.classes], data["train"].input_spec()
    features = dry_run(spec.config["model"], input_spec, len(classes), spec.task)
    reader = spec.dataset.read_options().to_plain()
    meta = ModelMeta(name, spec.config, classes, input_spec, features, spec.timing, reader)
    check_sizes(spec, meta, data.values())
    check_against_model(meta, data["train"], data.get("val"))
    return meta


def check_sizes(spec: StreamSpec, meta: ModelMeta, data: Collection[SplitData]) -> None:
    """Refuse clips of a shape or a layout that the model cannot take."""
    for split_data in data:
        layout = getattr(split_data.samples.clips[0], "layout", None)
        if layout != meta.input.layout:
            found, needed = (getattr(item, "name", None) for item in (layout, meta.input.layout))
            raise IncompatibleError(f"The model reads the layout {needed!r}, but the data has {found!r}.")
    examples = {
        shape[1:]: record
        for split_data in data
        for shape, record in zip(split_data.shapes, split_data.records, strict=True)
    }
    examples.pop(meta.input.shape, None)
    if not examples:
        return
    # If the smallest of each side works, the others do too.
    smallest = {min(examples, key=itemgetter(axis)) for axis in range(len(meta.input.shape))}
    for shape in smallest:
        input_spec = replace(meta.input, shape=shape)
        found = f"{examples[shape].id} gives {input_spec} and the model is built for {meta.input}"
        if spec.head.fixed_size:
            raise spec.size_error(found)
        if shape[-1] != meta.input.shape[-1]:
            raise IncompatibleError(f"All clips need the same number of channels, but {found}.")
        dry_run(meta.config["model"], input_spec, len(meta.classes), spec.task)


def check_validation(experiment: Experiment, spec: StreamSpec, splits: Splits) -> None:
    """Refuse to choose anything on the test split."""
    users = ["save_best"] if spec.config["default_hooks"]["checkpoint"].get("save_best") else []
    users += [watcher["type"] for watcher in validation_watchers(spec.config)]
    if experiment.fusion and FUSIONS.class_of(experiment.fusion).needs_validation:
        users += [] if held_out_folds(experiment) else [experiment.fusion["type"]]
    if spec.config.get("val_evaluator") and not splits.val:
        logger.warning("There is no validation split, so val_evaluator at most stands in for test_evaluator.")
    if users and not splits.val:
        raise ConfigError(
            f"{users[0]} needs a validation split, and {spec.config['dataset']['type']} has none;"
            " hold one out with --cfg-options dataset.validation=0.2."
        )


def note_drawn_split(splits: Splits) -> None:
    """Say which clips are held out, if the data gives no test split. Call it once their sides are final."""
    if not splits.test_draw:
        return
    groups = sorted({str(record.group) for record in splits.test if record.group is not None})
    logger.warning(
        f"No test split is given, so {len(splits.test):,} of {len(splits.records):,} clips are held out"
        + (f", from {some(groups, 10)}" if groups else "")
        + ". Another dataset.seed holds out others."
    )


def held_out_folds(experiment: Experiment) -> int:
    """Return the folds from which the fusion is fitted where there is no validation split; 0 for none."""
    fusion = FUSIONS.build(experiment.fusion) if experiment.fusion else None
    return fusion.folds if fusion and fusion.needs_validation and fusion.folds > 1 else 0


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
            metrics_for_testing(config)
    if experiment.fusion:
        introduce(FUSIONS.build(experiment.fusion), list(experiment.streams))
    return specs
