"""Measure the size and the speed of each stream of a config."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from actiontk.apis.benchmark import meters
from actiontk.apis.benchmark.subjects import experiment_for
from actiontk.apis.stream_data import list_splits, open_split_data, require_clips
from actiontk.config.experiment import ConfigLike, flag_options
from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger
from actiontk.data.dataset import Splits
from actiontk.data.input_spec import InputSpec
from actiontk.engine.optim_wrapper import build_optimizer
from actiontk.engine.trial import fit_batch, prepare_for_training
from actiontk.faults import friendly_errors
from actiontk.files import PathLike
from actiontk.loading.batch import Batch
from actiontk.loading.split_data import SplitData
from actiontk.models.build import blank_batch, build_recognizer
from actiontk.models.device import kernel_settings, select_device
from actiontk.models.recognizer import Recognizer

_CLASSES_WITHOUT_DATA = 60
_LOADER_CLIPS = 256  # Spread over the training split. Only these are read.
_CPU_BATCH_FLOPS = 1.5e11  # By default a CPU's batch is cut to this, so that a large model takes seconds.


@dataclass(frozen=True)
class Measurement:
    """One stream's figures. Rates are clips a second, and those of the loader need data.

    ``precision`` is ``bf16/fp32`` where training has the first and inference the second. ``gpu_bytes``
    estimates what training needs on a GPU at the config's whole batch, and needs no GPU itself.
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
    gpu_bytes: int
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
    specs = []
    for subject in listed:
        experiment = experiment_for(subject, options, device)
        title = subject if isinstance(subject, str) else experiment.name
        for stream, config in experiment.streams.items():
            specs.append((f"{title}: {stream}" if len(experiment.streams) > 1 else title, StreamSpec(config)))
    chosen = "train_dataloader.batch_size" in options
    results = []
    for name, spec in specs:
        with friendly_errors(), kernel_settings(spec.config):
            split_data = _sample_of_data(spec, bool(data_root))
            results.append(_measure(name, spec, target, seconds, chosen, split_data))
    return results


def _sample_of_data(spec: StreamSpec, required: bool) -> SplitData | None:
    dataset = spec.config["dataset"]
    root = getattr(spec.dataset, "root", dataset.get("root", "."))
    if not required and not (root and Path(root).exists()):
        return None
    (splits,) = list_splits({"": spec}).values()
    require_clips(spec, splits, "train")
    records = splits.train[:: math.ceil(len(splits.train) / _LOADER_CLIPS)]
    return open_split_data({"": (spec, Splits(splits.classes, train=records))})[""]["train"]


def _measure(
    name: str,
    spec: StreamSpec,
    device: torch.device,
    budget: float,
    keep_batch: bool,
    split_data: SplitData | None,
) -> Measurement:
    logger.info(f"Measuring {name}")
    config = spec.config
    input_spec = split_data.input_spec() if split_data else spec.dry_run()
    classes = len(split_data.samples.metainfo["classes"]) if split_data else _classes_without_data(config)
    flops = meters.flops(config, input_spec, classes)
    loading = dict(config["train_dataloader"])
    if device.type == "cpu" and not keep_batch:
        loading["batch_size"] = min(loading["batch_size"], max(2, int(_CPU_BATCH_FLOPS / max(flops, 1))))

    model = build_recognizer(config["model"], input_spec, classes, task=spec.task)
    prepare_for_training(model, config, [1] * classes, device)
    loader = split_data.loader(loading, device, seed=0) if split_data else None
    batch = next(iter(loader)) if loader else _random_batch(model, input_spec, loading["batch_size"])
    if device.type == "cuda":
        model.parts = fit_batch(model, batch, config)
    optimiser = build_optimizer(model, config)
    single = _batch_of(model, batch.inputs[:1])
    model.eval()
    with torch.no_grad():
        latency = meters.seconds(lambda: model.test_step(single), budget)
        inference = meters.seconds(lambda: model.test_step(batch), budget)
    model.train()
    training = meters.seconds(lambda: model.train_step(batch, optimiser), budget)
    result = Measurement(
        name=name,
        backbone=spec.backbone_name,
        head=spec.head_name,
        input=input_spec.shape,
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
        gpu_bytes=meters.gpu_bytes(config, input_spec, classes, config["train_dataloader"]["batch_size"]),
    )
    if not (split_data and loader):
        return result
    rate = len(split_data.samples) / meters.seconds(lambda: sum(1 for _ in loader), budget)
    return replace(result, loader_rate=rate, limit="loader" if rate < result.training_rate else "model")


def _classes_without_data(config: Mapping[str, Any]) -> int:
    weights = (config["model"].get("loss") or {}).get("class_weight")
    return len(weights) if isinstance(weights, list | tuple) else _CLASSES_WITHOUT_DATA


def _random_batch(model: Recognizer, input_spec: InputSpec, clips: int) -> Batch:
    inputs = blank_batch(input_spec, clips)
    return _batch_of(model, (inputs.normal_() if inputs.is_floating_point() else inputs.random_())[:, None])


def _batch_of(model: Recognizer, inputs: torch.Tensor) -> Batch:
    indices = torch.arange(len(inputs))
    return Batch(inputs, model.backbone.hints(inputs.flatten(0, 1)), indices % 2, indices)


def _describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU, {torch.get_num_threads()} thread{'s' * (torch.get_num_threads() > 1)}"
