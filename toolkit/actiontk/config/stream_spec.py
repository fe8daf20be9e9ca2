"""A stream's components, checked against each other before any data is read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from actiontk.config.experiment import Experiment
from actiontk.config.literals import Config
from actiontk.config.stream_parts import build_extractor
from actiontk.data.clip_info import Timing
from actiontk.data.clips import Clip
from actiontk.data.dataset import ActionDataset
from actiontk.data.input_spec import InputSpec
from actiontk.data.pipeline import Pipeline, Rng
from actiontk.errors import ActionTKError, ConfigError, IncompatibleError
from actiontk.models.build import dry_run
from actiontk.models.task import task_of
from actiontk.plugins.registries import BACKBONES, DATASETS, EXTRACTORS, HEADS, TRANSFORMS
from actiontk.plugins.registry import PluginRegistry

_ANY_CLASS_COUNT = 2


class StreamSpec:
    """The parts of one stream. Constructing it refuses parts that cannot work together."""

    def __init__(self, config: Config) -> None:
        self.config = config
        model = config["model"]
        self.backbone = BACKBONES.class_of(model["backbone"])
        self.head = HEADS.class_of(model["cls_head"])
        self.backbone_name, self.head_name = model["backbone"]["type"], model["cls_head"]["type"]
        self.task = task_of(config)
        self.extractor = build_extractor(config)
        self._check_extractor()
        first_reader = self.extractor or self.backbone
        self.kind = first_reader.accepts.kind  # The kind that the stream takes from the data set.
        self.dataset, self.validation = build_dataset(config["dataset"])
        self.example = self._example()
        self._check_head()
        self.train_pipeline = self._pipeline("train_pipeline")
        self.test_pipeline = self._pipeline("test_pipeline")
        self.timing = Timing()

    def set_timing(self, timing: Timing) -> None:
        """Take note of the training clips' rate and length, once they have been read."""
        self.timing = timing
        self.train_pipeline.set_training_fps(timing.fps)
        self.test_pipeline.set_training_fps(timing.fps)

    def dry_run(self) -> InputSpec:
        """Run the data set's blank example through both pipelines and the model. Return the model's input."""
        train, test = self.inputs()
        self.try_model(train, test)
        return train

    def inputs(self) -> tuple[InputSpec, InputSpec]:
        """Describe what the training and the test pipeline make of the data set's blank example."""
        return (
            self._through("train_pipeline", self.train_pipeline, np.random.default_rng(0)),
            self._through("test_pipeline", self.test_pipeline, None),
        )

    def try_model(self, train: InputSpec, test: InputSpec) -> None:
        """Refuse a model that cannot take both inputs."""
        dry_run(self.config["model"], train, _ANY_CLASS_COUNT, self.task)
        if test == train:
            return
        if self.head.fixed_size:
            raise self.size_error(f"train_pipeline gives {train} and test_pipeline {test}")
        if test.shape[-1] != train.shape[-1] or test.layout != train.layout:
            raise IncompatibleError(f"train_pipeline gives clips of {train}, but test_pipeline of {test}.")
        dry_run(self.config["model"], test, _ANY_CLASS_COUNT, self.task)

    def size_error(self, found: str) -> IncompatibleError:
        """Return the error for a fixed-size head that meets several sizes."""
        fitting = _fitting(
            HEADS, lambda head: not head.fixed_size and head.axes in (None, self.backbone.axes)
        )
        return IncompatibleError(
            f"{self.head_name} needs clips of one size, but {found}; resize and crop them, or use {fitting}."
        )

    def _example(self) -> Clip:
        offered = {clip.kind: clip for clip in self.dataset.examples()}
        if self.kind not in offered:
            raise self._kind_error(list(offered))
        return self.extractor.example(offered[self.kind]) if self.extractor else offered[self.kind]

    def _kind_error(self, offered: list[str]) -> IncompatibleError:
        has = f"{self.config['dataset']['type']} has only {' and '.join(offered)} clips"
        if self.extractor:
            name = self.config["extractor"]["type"]
            return IncompatibleError(f"{name} reads {self.kind} clips, but {has}; set extractor=None.")
        fix = _fitting(BACKBONES, lambda backbone: backbone.accepts.kind in offered)
        bridges = _names(
            EXTRACTORS, lambda each: each.accepts.kind in offered and each.produces.kind == self.kind
        )
        if bridges:
            fix += f", or add extractor=dict(type={bridges[0]!r})"
        return IncompatibleError(f"{self.backbone_name} reads {self.kind} clips, but {has}; use {fix}.")

    def _check_extractor(self) -> None:
        if self.extractor and not issubclass(self.extractor.produces, self.backbone.accepts):
            raise IncompatibleError(
                f"{self.config['extractor']['type']} gives {self.extractor.produces.kind} clips,"
                f" but {self.backbone_name} reads {self.backbone.accepts.kind} clips."
            )

    def _check_head(self) -> None:
        if self.head.axes not in (None, self.backbone.axes):
            fitting = _fitting(HEADS, lambda head: head.axes in (None, self.backbone.axes))
            raise IncompatibleError(
                f"{self.head_name} needs maps over {' x '.join(self.head.axes or ())},"
                f" but {self.backbone_name} gives {' x '.join(self.backbone.axes)}; use {fitting}."
            )

    def _pipeline(self, key: str) -> Pipeline:
        transforms = [TRANSFORMS.build(step) for step in self.config[key]]
        for step, transform in zip(self.config[key], transforms, strict=True):
            if not issubclass(self.backbone.accepts, transform.accepts):
                fitting = _fitting(TRANSFORMS, lambda other: issubclass(self.backbone.accepts, other.accepts))
                raise IncompatibleError(
                    f"{step['type']} in {key} works on {transform.accepts.kind} clips, but"
                    f" {self.backbone_name} reads {self.backbone.accepts.kind} clips; use {fitting}."
                )
        if not any(transform.sampler for transform in transforms):
            fitting = _fitting(TRANSFORMS, lambda other: other.sampler)
            raise IncompatibleError(f"Clips differ in length, so {key} needs a frame sampler; use {fitting}.")
        return Pipeline(transforms)

    def _through(self, key: str, pipeline: Pipeline, rng: Rng) -> InputSpec:
        try:
            return InputSpec.of(pipeline.views(pipeline.prepared(self.example), rng)[0])
        except ValueError as error:
            raise IncompatibleError(
                f"{key} does not suit {self.config['dataset']['type']}: {error}."
            ) from error


def build_dataset(config: Config) -> tuple[ActionDataset, float]:
    """Build a data set. Its ``validation`` share is handled by the core, for every data set alike."""
    options = dict(config)
    share = options.pop("validation", None) or 0
    if type(share) not in (int, float) or not 0 <= share < 1:
        raise ConfigError(f"dataset.validation is a share of the training clips, below 1, not {share!r}.")
    return DATASETS.build(options), share


@contextmanager
def naming_stream(name: str, experiment: Experiment) -> Iterator[None]:
    """Say which of several streams a config error belongs to."""
    try:
        yield
    except ConfigError as error:
        if len(experiment.streams) > 1:
            error.args = (f"Stream {name!r}: {error}",)
        raise


def _fitting(registry: PluginRegistry[Any], fits: Callable[[Any], bool]) -> str:
    """Name the components that would fit, as a phrase."""
    names = _names(registry, fits)
    if len(names) < 2:
        return names[0] if names else f"another {registry.kind}"
    return f"{', '.join(names[:-1])} or {names[-1]}"


def _names(registry: PluginRegistry[Any], fits: Callable[[Any], bool]) -> list[str]:
    names = []
    for name in registry.names():
        try:
            if fits(registry.require(name)):
                names.append(name)
        except (ActionTKError, AttributeError):
            continue  # A broken plugin is not one to recommend.
    return names
