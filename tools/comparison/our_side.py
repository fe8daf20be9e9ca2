"""actiontk's side of the comparison, with its packaged configs and default settings."""

import json
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmcv.cnn import NonLocal2d
from mmengine.optim import build_optim_wrapper

import actiontk
from actiontk.apis.benchmark import meters
from actiontk.apis.stream_data import list_splits, open_split_data
from actiontk.config.experiment import load_experiment
from actiontk.config.stream_spec import StreamSpec
from actiontk.data.dataset import Splits
from actiontk.engine.optim_wrapper import optim_wrapper_config
from actiontk.loading.batch import Batch
from actiontk.loading.split_data import SplitData
from actiontk.models.build import build_recognizer
from actiontk.models.device import precision_on, select_device
from actiontk.runs.checkpoint import Checkpoint
from actiontk_zoo.backbones.densenet3d import DenseNet3D
from actiontk_zoo.layers.non_local import NonLocal
from actiontk_zoo.layouts import NTU25
from actiontk_zoo.readers.ntu_skeleton import NTUSkeletonFile
from comparison.baselines import parse_line_by_line, plain_densenet
from comparison.bundles import onnx_inference, predict_command
from comparison.configs import config_of
from comparison.serving import Work, finished, listing, serve, skeleton_batches, video_batch

PEER_PRECISION = {"cpu": "fp32", "cuda": "bf16"}  # Its --amp refuses a CPU.


def spec_of(config: dict[str, Any]) -> StreamSpec:
    """Return the parts of a single-stream config."""
    (stream,) = load_experiment(config, {}).streams.values()
    return StreamSpec(stream)


def split_data_of(config: dict[str, Any]) -> SplitData:
    """List and cache the training clips."""
    spec = spec_of(config)
    splits = list_splits({"": spec})[""]
    return open_split_data({"": (spec, Splits(splits.classes, train=splits.train))})[""]["train"]


def step(model: str, batch: int, train: bool, device: str, precision: str = "") -> Work:
    """Run a training step or a test step on each batch."""
    target, spec = select_device(device), spec_of(config_of(model))
    input_spec = spec.dry_run()
    built = build_recognizer(spec.config["model"], input_spec, 60).to(target).train(train)
    built.precision = precision_on(target, precision or PEER_PRECISION[device], built.backbone)
    optimiser = build_optim_wrapper(built, optim_wrapper_config(spec.config))
    inputs = [video_batch(batch)] if "SlowFast" in model else skeleton_batches(batch)
    labels = torch.zeros(batch, dtype=torch.long)
    flops = meters.flops(spec.config, input_spec, 60) * (3 if train else 1)
    filled = sum(len(x) if x.dtype == torch.uint8 else int(x.flatten(2).any(2).sum()) / 2 for x in inputs)

    def work() -> dict[str, float]:
        for clips in inputs:
            data = Batch(clips[:, None], built.backbone.hints(clips), labels, labels)
            with torch.set_grad_enabled(train):
                built.train_step(data, optimiser) if train else built.test_step(data)
        finished(device)
        return {"flops": flops * filled}

    return work


def epoch(model: str, data: str, batch: int, workers: int, device: str, first: bool) -> Work:
    """Time the second epoch of a run, or the first with the filling of an empty cache. Saving is left out."""
    config = config_of(model, data, batch, workers) | {"precision": PEER_PRECISION[device]}

    def work() -> dict[str, float]:
        with tempfile.TemporaryDirectory(dir=data) as scratch:
            os.environ["ACTIONTK_CACHE"] = f"{scratch if first else data}/.cache"
            start = time.perf_counter()
            split_data_of(config)
            filling = time.perf_counter() - start
            actiontk.train(config, work_dir=f"{scratch}/run", epochs=1 if first else 2, device=device)
            (history,) = Path(scratch).glob("run/*/history.json")
            return {"seconds": json.loads(history.read_text())[-1]["seconds"] + first * filling}

    return work


def loader(model: str, data: str, batch: int, workers: int) -> Work:
    """Load every training batch from a warm cache."""
    os.environ["ACTIONTK_CACHE"] = f"{data}/.cache"
    config = config_of(model, data, batch, workers)
    built = split_data_of(config).loader(config["train_dataloader"], select_device("cpu"), seed=0)
    return lambda: [data.inputs.shape for data in built]


def non_local(frames: int, plain: bool, device: str) -> Work:
    """Run a block forwards and backwards, at the paper's place, on two bodies."""
    block = NonLocal2d(64, use_scale=True, norm_cfg=dict(type="BN")) if plain else NonLocal(64)
    x = torch.randn(2, frames, 25, 64).movedim(-1, 1)
    return _training_pass(block, (x.contiguous() if plain else x).to(device).requires_grad_(), device, plain)


def densenet(form: str, depth: int, growth_rate: int, device: str) -> Work:
    """Run a training pass on two of KTH's clips."""
    x = torch.randn(2, 16, 120, 160, 3).movedim(-1, 1).to(device)
    if form == "plain":
        return _training_pass(plain_densenet(depth, growth_rate), x.contiguous(), device, plain=True)
    return _training_pass(DenseNet3D(3, depth, growth_rate, memory_efficient=form == "lean"), x, device)


def _training_pass(module: torch.nn.Module, x: torch.Tensor, device: str, plain: bool = False) -> Work:
    """A plain module runs as its users would run it, without our setting of the allocator."""
    target = torch.device(device) if plain else select_device(device)
    module.to(target)

    def run() -> None:
        y = module(x)
        (y[0] if isinstance(y, tuple) else y).square().mean().backward()
        finished(device)

    peak = meters.peak_bytes(run, target)

    def work() -> dict[str, float]:
        run()
        return {"bytes": peak}

    return work


def parse(data: str, plain: bool) -> Work:
    """Read every ``.skeleton`` file. Ours also follows bodies and rejects ghosts."""
    files = listing(data, ".skeleton")
    return lambda: [parse_line_by_line(path) if plain else NTUSkeletonFile(path).read() for path in files]


def best_convolution(device: str) -> Work:
    """Run a convolution that suits the machine, to learn its best rate."""
    weight = torch.randn(256, 3, 3, 256, device=device).movedim(-1, 1)
    x = torch.randn(32, 28, 28, 256, device=device).movedim(-1, 1)

    def work() -> dict[str, float]:
        with torch.no_grad(), torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            for _ in range(4):
                torch.nn.functional.conv2d(x, weight, padding=1)
        finished(device)
        return {"flops": 4 * 2 * x.numel() * 256 * 9}

    return work


def agreement(data: str, checkpoint: str) -> Work:
    """Import the checkpoint that the peer trained, and compare the logits."""

    def work() -> dict[str, float]:
        reference = np.load(f"{data}/{checkpoint}.npz")
        imported = Checkpoint.load(
            actiontk.import_checkpoint(f"{data}/{checkpoint}", f"{data}/ours_{checkpoint}")
        )
        clips = torch.from_numpy(reference["clip"])
        if imported.meta.input.layout:
            pipeline = StreamSpec(imported.meta.config).test_pipeline
            skeleton = actiontk.Skeleton(reference["clip"].swapaxes(0, 1), NTU25)
            clips = torch.from_numpy(pipeline.finish(pipeline.prepared(skeleton), None))[:1]
        with torch.no_grad():
            logits = imported.build().eval()(clips).numpy()
        return {"difference": float(abs(logits - reference["logits"]).max()), "spread": float(np.ptp(logits))}

    return work


if __name__ == "__main__":
    serve(
        step,
        epoch,
        loader,
        non_local,
        densenet,
        parse,
        best_convolution,
        agreement,
        onnx_inference,
        predict_command,
    )
