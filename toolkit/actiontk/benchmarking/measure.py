"""Measure the size and the speed of each stream of a config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from mmengine.optim import build_optim_wrapper

from actiontk.benchmarking import meters
from actiontk.benchmarking.subjects import experiment_for
from actiontk.config.experiment import ConfigLike, flag_options
from actiontk.console import say
from actiontk.data.dataset import Splits
from actiontk.data.loading import Batch
from actiontk.engine.blueprint import Blueprint
from actiontk.engine.building import InputSpec, build_recognizer
from actiontk.engine.device import kernel_settings, precision_on, select_device
from actiontk.engine.faults import explained
from actiontk.engine.feeding import Feed, list_splits, open_feeds, require_clips
from actiontk.engine.optimisation import optim_wrapper_config
from actiontk.files import PathLike
from actiontk.models.recognizer import Recognizer

_CLASSES_WITHOUT_DATA = 60
_LOADER_CLIPS = 256  # Spread over the training split. Only these are read.
_CPU_BATCH_FLOPS = 1.5e11  # By default a CPU's batch is cut to this, so that a large model takes seconds.


@dataclass(frozen=True)
class Measurement:
    """One stream's figures. Rates are clips a second, and those of the loader need data.

    ``precision`` is ``bf16/fp32`` where training has the first and inference the second.
    """

    name: str
    backbone: str
    head: str
    input: tuple[int, ...]
    classes: int
    parameters: int
    flops: int
    device: str
    precision: str
    batch_size: int
    latency_seconds: float
    inference_rate: float
    training_rate: float
    peak_bytes: int
    loader_rate: float | None = None
    limit: str | None = None


def benchmark(
    subjects: ConfigLike | Sequence[ConfigLike],
    *,
    data_root: PathLike | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    seconds: float = 1.0,
    cfg_options: Mapping[str, Any] | None = None,
) -> list[Measurement]:
    """Measure models with fresh weights, on random input unless their data is there.

    Args:
        subjects: Configs, or names of backbones, heads and data sets.
        data_root: The data set's folder. With data, the loader is timed too.
        batch_size: Clips in a batch. By default the config's, which on a CPU is cut for a large model.
        device: ``cpu``, ``cuda`` or ``cuda:N``. By default, CUDA where there is one.
        seconds: About how long each figure is timed for.
        cfg_options: Overrides, such as ``{"precision": "bf16"}``.
    """
    target = select_device(device)
    options = flag_options(cfg_options, data_root, batch_size)
    listed = subjects if isinstance(subjects, Sequence) and not isinstance(subjects, str) else [subjects]
    blueprints = []
    for subject in listed:
        experiment = experiment_for(subject, options, device)
        title = subject if isinstance(subject, str) else experiment.name
        for stream, config in experiment.streams.items():
            blueprints.append(
                (f"{title}: {stream}" if len(experiment.streams) > 1 else title, Blueprint(config))
            )
    chosen = "train_dataloader.batch_size" in options
    results = []
    for name, blueprint in blueprints:
        with explained(), kernel_settings(blueprint.config):
            feed = _sample_of_data(blueprint, bool(data_root))
            results.append(_measure(name, blueprint, target, seconds, chosen, feed))
    return results


def _sample_of_data(blueprint: Blueprint, required: bool) -> Feed | None:
    dataset = blueprint.config["dataset"]
    root = getattr(blueprint.dataset, "root", dataset.get("root", "."))
    if not required and not (root and Path(root).exists()):
        return None
    (splits,) = list_splits({"": blueprint}).values()
    require_clips(blueprint, splits, "train")
    records = splits.train[:: -(-len(splits.train) // _LOADER_CLIPS)]
    return open_feeds({"": (blueprint, Splits(splits.classes, train=records))})[""]["train"]


def _measure(
    name: str, blueprint: Blueprint, device: torch.device, budget: float, keep_batch: bool, feed: Feed | None
) -> Measurement:
    say(f"Measuring {name}")
    config = blueprint.config
    spec = feed.input_spec() if feed else blueprint.rehearse()
    classes = len(feed.samples.metainfo["classes"]) if feed else _CLASSES_WITHOUT_DATA
    flops = meters.flops(config["model"], spec, classes)
    loading = dict(config["train_dataloader"])
    if device.type == "cpu" and not keep_batch:
        loading["batch_size"] = min(loading["batch_size"], max(2, int(_CPU_BATCH_FLOPS / max(flops, 1))))

    model = build_recognizer(config["model"], spec, classes).to(device)
    model.precision = precision_on(device, config["precision"], model.backbone)
    optimiser = build_optim_wrapper(model, optim_wrapper_config(config))
    loader = feed.loader(loading, device, seed=0) if feed else None
    batch = next(iter(loader)) if loader else _random_batch(model, spec, loading["batch_size"])
    single = _batch_of(model, batch.inputs[:1])
    model.eval()
    with torch.no_grad():
        latency = meters.seconds(lambda: model.test_step(single), device, budget)
        inference = meters.seconds(lambda: model.test_step(batch), device, budget)
    model.train()
    training = meters.seconds(lambda: model.train_step(batch, optimiser), device, budget)
    result = Measurement(
        name=name,
        backbone=blueprint.backbone_name,
        head=blueprint.head_name,
        input=spec.shape,
        classes=classes,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        flops=flops,
        device=_describe(device),
        precision=str(model.precision),
        batch_size=len(batch.labels),
        latency_seconds=latency,
        inference_rate=len(batch.labels) / inference,
        training_rate=len(batch.labels) / training,
        peak_bytes=meters.peak_bytes(lambda: model.train_step(batch, optimiser), device),
    )
    if not (feed and loader):
        return result
    rate = len(feed.samples) / meters.seconds(lambda: sum(1 for _ in loader), device, budget)
    return replace(result, loader_rate=rate, limit="loader" if rate < result.training_rate else "model")


def _random_batch(model: Recognizer, spec: InputSpec, clips: int) -> Batch:
    inputs = spec.blank_batch(clips)
    return _batch_of(model, (inputs.normal_() if inputs.is_floating_point() else inputs.random_())[:, None])


def _batch_of(model: Recognizer, inputs: torch.Tensor) -> Batch:
    indices = torch.arange(len(inputs))
    return Batch(inputs, model.backbone.hints(inputs.flatten(0, 1)), indices % 2, indices)


def _describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU, {torch.get_num_threads()} thread{'s' * (torch.get_num_threads() > 1)}"
