"""Components for the engine's tests. Importing this registers them; the ``toys`` fixture takes them back."""

import multiprocessing
import os
import resource
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from mmengine.evaluator import BaseMetric
from mmengine.hooks import CheckpointHook, EarlyStoppingHook, Hook
from mmengine.optim import OptimWrapper
from mmengine.registry import HOOKS, METRICS, OPTIM_WRAPPER_CONSTRUCTORS
from torch import nn

import actiontk
from actiontk.engine.dist import rank

seen = []


@actiontk.BACKBONES.register_module()
class Pointwise(actiontk.Backbone):
    """It has no batch statistics, so dividing a batch cannot change a gradient."""

    accepts = actiontk.Skeleton
    axes = ("body", "time", "joint")

    def __init__(self, in_channels: int, pretrained: str | None = None, spare: bool = False):
        super().__init__()
        self.linear = nn.Linear(in_channels, 8)
        self.spare = nn.Linear(1, 1) if spare else None
        self.pretrained = pretrained

    def fetch_pretrained(self):
        if self.pretrained == "offline":
            raise actiontk.DataError("The weights cannot be downloaded.")

    def load_pretrained(self):
        if self.pretrained:
            seen.append("pretrained")
            if not Path(self.pretrained).exists():
                raise actiontk.DataError(f"There are no weights at {self.pretrained}.")
            nn.init.constant_(self.linear.weight, float(Path(self.pretrained).read_text()))

    def forward(self, x):
        return (self.linear(x).tanh().movedim(-1, 1),)


@HOOKS.register_module()
class Fault(Hook):
    """Brings on the fault that TOY_FAULT names, in the second epoch of the last process."""

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if (runner.epoch, batch_idx, rank()) != (1, 1, runner.world_size - 1):
            return
        match os.environ.get("TOY_FAULT"):
            case "interrupt":
                raise KeyboardInterrupt
            case "die":
                os.kill(os.getpid(), signal.SIGKILL)
            case "wait":
                Path("waiting").touch()
                time.sleep(120)
            case "nan":
                data_batch.inputs.fill_(torch.nan)
            case "memory":
                torch.empty(2**60, dtype=torch.uint8)
            case "disk":  # No file can grow past this, and a checkpoint is larger.
                resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
            case "worker":
                multiprocessing.active_children()[0].kill()
            case "worker in a callback":  # torch's error is raised where Python cannot pass it on.
                _KillsWhenFreed()


class _KillsWhenFreed:
    def __del__(self):
        multiprocessing.active_children()[0].kill()
        time.sleep(120)  # Until torch's signal handler raises.


@HOOKS.register_module()
class Watch(Hook):
    """Records what the runner does."""

    def before_run(self, runner):
        seen.append(("runner", runner))

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        seen.append(("step", (float(outputs["loss"]), runner.model.backbone.linear.weight.detach().clone())))


@HOOKS.register_module()
class Impatient(EarlyStoppingHook):
    """A subclass under a name of its own."""


@HOOKS.register_module()
class Saver(CheckpointHook):
    """A subclass of mmengine's hook."""


@actiontk.BACKBONES.register_module()
class Hungry(Pointwise):
    """Runs out of memory on more than ``clips`` clips."""

    def __init__(self, in_channels: int, clips: int):
        super().__init__(in_channels)
        self.clips = clips

    def forward(self, x):
        if len(x) > self.clips and not x.is_meta:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
        return super().forward(x)


@actiontk.BACKBONES.register_module()
class Layered(Pointwise):
    def __init__(self, in_channels: int):
        super().__init__(in_channels)
        self.top = nn.Linear(8, 8)

    def layers_by_depth(self):
        return [self.linear, self.top]

    def forward(self, x):
        return (self.top(self.linear(x)).movedim(-1, 1),)


@actiontk.TRANSFORMS.register_module()
class SecondBody(actiontk.Transform):
    """Adds an empty slot."""

    def __call__(self, clip, rng):
        return clip.with_joints(np.concatenate([clip.joints, 0 * clip.joints], axis=1))


@actiontk.HEADS.register_module()
class OwnLossHead(actiontk.HEADS.require("AverageHead")):
    def loss(self, logits, labels):
        return logits.sum() * 0 + 7


@actiontk.LOSSES.register_module()
class PlainLoss(actiontk.Loss):
    """Cross-entropy that knows nothing of smoothing."""

    def __init__(self, trained: bool = False):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(())) if trained else 1

    def forward(self, logits, labels):
        return -self.scale * logits.log_softmax(1).gather(1, labels[:, None]).mean()


@actiontk.METRICS.register_module()
class Doubt(actiontk.Metric):
    def __call__(self, scores):
        return {"doubt": 1 - scores.probabilities.max(1).mean()}


@METRICS.register_module()
class Errors(BaseMetric):
    """Written as for MMAction2."""

    default_prefix = "mine"

    def process(self, data_batch, data_samples):
        self.results += [int(item["pred_score"].argmax() != item["gt_label"].item()) for item in data_samples]

    def compute_metrics(self, results):
        return {"errors": sum(results) / len(results), "table": results}


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class OnePart:
    """Trains only the part of the model that ``paramwise_cfg`` names."""

    def __init__(self, optim_wrapper_cfg, paramwise_cfg):
        self.rate, self.part = optim_wrapper_cfg["optimizer"]["lr"], paramwise_cfg["part"]

    def __call__(self, model):
        return OptimWrapper(torch.optim.SGD(getattr(model, self.part).parameters(), self.rate))


@actiontk.DATASETS.register_module()
class SomeFigures(actiontk.DATASETS.require("StickFigures")):
    """So many training clips of each of some actions."""

    def __init__(self, clips: dict[str, int]):
        super().__init__(max(clips.values()), 10)
        self.clips = clips

    def splits(self, kinds):
        whole, train, test = super().splits(kinds), [], []
        for label, (name, count) in enumerate(self.clips.items()):
            old = whole.classes.index(name)
            train += [replace(item, label=label) for item in whole.train if item.label == old][:count]
            test += [replace(item, label=label) for item in whole.test if item.label == old]
        return actiontk.Splits(list(self.clips), train=train, test=test)
