"""MMAction2's side of the comparison, with its own configs."""

import importlib.util
import pkgutil
import sys
import tempfile
import time
import types
from pathlib import Path
from typing import Any

import numpy as np
import torch

from actiontk.onnx.exporter import to_onnx
from actiontk.onnx.runtime import OnnxModel
from comparison.serving import Work, finished, serve, skeleton_batches, video_batch

# The wheel lacks this package, which action recognition does not use.
for _name in ("mmaction.models.localizers.drn", "mmaction.models.localizers.drn.drn"):
    sys.modules[_name] = types.ModuleType(_name)
    sys.modules[_name].DRN = None  # type: ignore[attr-defined]
# Nor does it use this one, which fails to import wherever transformers is installed without timm.
sys.modules["mmaction.models.multimodal"] = types.ModuleType("mmaction.models.multimodal")
# mmengine's optimiser calls this function, which Python no longer has.
vars(pkgutil)["find_loader"] = importlib.util.find_spec

import mmaction  # noqa: E402
from mmaction.registry import MODELS  # noqa: E402
from mmaction.structures import ActionDataSample  # noqa: E402
from mmaction.utils import register_all_modules  # noqa: E402
from mmengine import Config  # noqa: E402
from mmengine.hooks import Hook  # noqa: E402
from mmengine.optim import build_optim_wrapper  # noqa: E402
from mmengine.runner import Runner  # noqa: E402

CONFIGS = {
    "STGCN": "skeleton/stgcn/stgcn_8xb16-joint-u100-80e_ntu60-xsub-keypoint-3d.py",
    "STGCNPlusPlus": "skeleton/stgcnpp/stgcnpp_8xb16-joint-u100-80e_ntu60-xsub-keypoint-3d.py",
    "SlowFast": "recognition/slowfast/slowfast_r50_8xb8-4x16x1-256e_kinetics400-rgb.py",
}


def config_of(model: str, device: str, data: str = "", batch: int = 1, workers: int = 0) -> Any:
    """Return the peer's config for a model, pointed at the comparison's data. On a GPU it has --amp."""
    config = Config.fromfile(f"{mmaction.__path__[0]}/.mim/configs/{CONFIGS[model]}")
    config.model.cls_head.num_classes = 60
    loader = config.train_dataloader
    loader.update(batch_size=batch, num_workers=workers, persistent_workers=workers > 0)
    if model == "SlowFast":
        loader.dataset.update(ann_file=f"{data}/list.txt", data_prefix=dict(video=data))
        # The same work as on our side: a crop, and no second resize.
        steps = loader.dataset.pipeline
        loader.dataset.pipeline = [*steps[:4], dict(type="RandomCrop", size=224), *steps[-2:]]
        config.optim_wrapper.clip_grad = None
    else:
        loader.dataset = loader.dataset.dataset
        loader.dataset.ann_file = f"{data}/annotations.pkl"
    if device == "cuda":
        config.optim_wrapper.update(type="AmpOptimWrapper", loss_scale="dynamic")
        config.env_cfg.cudnn_benchmark = True
    for key in (
        "val_dataloader",
        "val_cfg",
        "val_evaluator",
        "test_dataloader",
        "test_cfg",
        "test_evaluator",
    ):
        config[key] = None
    config.merge_from_dict({"work_dir": tempfile.mkdtemp(dir=data or None), "log_level": "ERROR"})
    return config


def batches_of(model: str, batch: int) -> list[dict[str, Any]]:
    """Return the shared inputs as the peer's loader would pack them."""
    batches = (
        [video_batch(batch).movedim(-1, 1).contiguous()] if model == "SlowFast" else skeleton_batches(batch)
    )
    return [
        {"inputs": list(clips[:, None]), "data_samples": [ActionDataSample().set_gt_label(0) for _ in clips]}
        for clips in batches
    ]


def step(model: str, batch: int, train: bool, device: str) -> Work:
    """Run a training step or a test step on each batch."""
    config, batches = config_of(model, device), batches_of(model, batch)
    built = MODELS.build(config.model).to(device).train(train)
    built.init_weights()
    optimiser = build_optim_wrapper(built, config.optim_wrapper)

    def work() -> None:
        for data in batches:
            if train:
                built.train_step(data, optimiser)
            else:
                with torch.no_grad(), torch.autocast(device, enabled=device == "cuda"):
                    built.test_step(data)
        finished(device)

    return work


def onnx_inference(model: str, data: str, form: str) -> Work:
    """Run the model on one clip at a time, in ``torch`` or in fp32 on ONNX Runtime (``onnx``)."""
    if form == "torch":
        return step(model, batch=1, train=False, device="cpu")
    built = MODELS.build(config_of(model, "cpu").model).eval()
    clips = [batch["inputs"][0].float() for batch in batches_of(model, 1)]
    network = torch.nn.Sequential(built.backbone, built.cls_head)
    file = Path(f"{data}-peer.onnx")
    file.write_bytes(to_onnx(network, clips[0], {}))
    session = OnnxModel(file)
    return lambda: [session(clip.numpy()) for clip in clips]


class EpochTimer(Hook):
    """Keeps the seconds of the last epoch."""

    def before_train_epoch(self, runner: Runner) -> None:
        """Start the clock."""
        self._start = time.perf_counter()

    def after_train_epoch(self, runner: Runner) -> None:
        """Stop it."""
        finished(next(runner.model.parameters()).device.type)
        self.seconds = time.perf_counter() - self._start


def epoch(model: str, data: str, batch: int, workers: int, device: str, first: bool) -> Work:
    """Time the second epoch of a run, or the first. Saving is left out."""
    config = config_of(model, device, data, batch, workers)
    config.default_hooks.checkpoint = None
    config.train_cfg.max_epochs = 1 if first else 2

    def work() -> dict[str, float]:
        runner = Runner.from_cfg(config)
        timer = EpochTimer()
        runner.register_hook(timer)
        runner.train()
        return {"seconds": timer.seconds}

    return work


def loader(model: str, data: str, batch: int, workers: int) -> Work:
    """Load every training batch, stacked as the model needs it."""
    built = Runner.build_dataloader(config_of(model, "cpu", data, batch, workers).train_dataloader)
    return lambda: [torch.stack(data["inputs"]).shape for data in built]


def reference(
    model: str, data: str, checkpoint: str, backbone: dict[str, Any] | None = None, features: int = 0
) -> Work:
    """Train briefly, save a checkpoint as the peer does, and save its logits for the first clip.

    ``backbone`` overrides options of the backbone, which then gives the head ``features`` channels.
    """
    config = config_of(model, "cpu", data, batch=2)
    if backbone:
        config.model.backbone.update(backbone)
        config.model.cls_head.in_channels = features
    config.train_cfg.max_epochs = 1
    config.train_dataloader.dataset.ann_file += ".short.pkl" if model != "SlowFast" else ".short"
    config.optim_wrapper.optimizer.lr = 0.001

    def work() -> None:
        runner = Runner.from_cfg(config)
        runner.model.init_weights()
        for module in runner.model.modules():
            # Residual branches start switched off, and would be left out of the comparison.
            if isinstance(module, torch.nn.BatchNorm2d | torch.nn.BatchNorm3d):
                torch.nn.init.uniform_(module.weight, 0.3, 1)
                module.momentum = 0.9
        trained = runner.train().cpu().eval()
        runner.save_checkpoint(data, checkpoint, meta={"epoch": 1, "iter": runner.iter})
        if model == "SlowFast":
            clip = video_batch(1)
            packed = batches_of(model, 1)[0]
        else:  # From the raw skeleton, so that the preprocessing is compared too.
            sample = runner.train_dataloader.dataset.get_data_info(0)
            clip = torch.from_numpy(sample["keypoint"].copy())
            packed = {"inputs": [runner.train_dataloader.dataset.pipeline(sample)["inputs"]]}
        with torch.no_grad():
            inputs = trained.data_preprocessor(packed | {"data_samples": [ActionDataSample()]})["inputs"]
            logits = trained.cls_head(trained.backbone(inputs.flatten(0, 1)))
        np.savez(f"{data}/{checkpoint}.npz", clip=clip.numpy(), logits=logits.numpy())

    return work


if __name__ == "__main__":
    register_all_modules()
    serve(step, onnx_inference, epoch, loader, reference)
