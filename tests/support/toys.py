"""Components for the engine's tests. Importing this registers them; the ``toys`` fixture takes them back."""

import multiprocessing
import os
import resource
import signal
import time
from pathlib import Path

import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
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


@HOOKS.register_module()
class Watch(Hook):
    """Records what the runner does."""

    def before_run(self, runner):
        seen.append(("runner", runner))

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        seen.append(("step", (float(outputs["loss"]), runner.model.backbone.linear.weight.detach().clone())))
