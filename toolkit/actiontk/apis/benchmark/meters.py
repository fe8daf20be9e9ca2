"""Instruments: time, arithmetic and peak memory of a piece of work."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.benchmark import Timer
from torch.utils.flop_counter import FlopCounterMode

from actiontk.config.literals import Config
from actiontk.data.input_spec import InputSpec
from actiontk.models.build import blank_batch, build_recognizer
from actiontk.models.recognizer import Precision
from actiontk.models.task import task_of

Work = Callable[[], object]
_SHORTEST_BUDGET = 1e-6  # With none at all, torch would take no measurement.
_OPTIMIZER_COPIES = 2  # Adam keeps two values for each weight.


def seconds(work: Work, budget: float) -> float:
    """Return the median time of ``work``, repeated for about ``budget`` seconds after a warm-up."""
    timer = Timer("work()", globals={"work": work}, num_threads=torch.get_num_threads())
    return float(timer.blocked_autorange(min_run_time=max(budget, _SHORTEST_BUDGET)).median)


def gpu_bytes(stream: Config, spec: InputSpec, classes: int, clips: int) -> int:
    """Estimate the memory that training needs on a GPU, from a step on tensors that have only a shape.

    It counts the weights, the optimiser's state and the step's tensors, but no library's workspace.
    """
    model = build_recognizer(stream["model"], spec, classes, task=task_of(stream)).train()
    model.precision = Precision("fp32" if stream["precision"] == "fp32" else "bf16")
    kept = sum(item.nbytes * (1 + _OPTIMIZER_COPIES * item.requires_grad) for item in model.parameters())
    with FakeTensorMode(allow_non_fake_inputs=True):  # Autocast would pass over the meta device.
        step = peak_bytes(lambda: model(blank_batch(spec, clips)).sum().backward(), torch.device("cpu"))
    return kept + step


def flops(stream: Config, spec: InputSpec, classes: int) -> int:
    """Count the operations of one clip's convolutions and matrix products. A multiply-add is two."""
    with torch.device("meta"):  # Here attention is counted too, which on a CPU it is not.
        recognizer = build_recognizer(stream["model"], spec, classes, task=task_of(stream)).to("meta").eval()
        with FlopCounterMode(display=False) as counter:
            backbone = recognizer.backbone
            recognizer.cls_head(backbone(backbone.normalize(blank_batch(spec, 1))))
    return int(counter.get_total_flops())


def peak_bytes(work: Work, device: torch.device) -> int:
    """Return the most memory that tensors made during ``work`` hold at one time."""
    if device.type == "cuda":
        before = torch.cuda.memory_allocated(device)
        torch.cuda.reset_peak_memory_stats(device)
        work()
        return torch.cuda.max_memory_allocated(device) - before
    with _LiveTensors() as live:
        work()
    return int(live.peak)


class _LiveTensors(TorchDispatchMode):
    """Follows each new storage until it is freed. torch keeps such a count only for accelerators."""

    def __init__(self) -> None:
        super().__init__()
        self.now = self.peak = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        given = _storages([args, kwargs])
        for key, storage in _storages(result).items():
            if key not in given:
                self._change(storage.nbytes())
                weakref.finalize(storage, self._change, -storage.nbytes())
        return result

    def _change(self, size: int) -> None:
        self.now += size
        self.peak = max(self.peak, self.now)


def _storages(values: Any) -> dict[int, torch.UntypedStorage]:
    storages = [value.untyped_storage() for value in tree_leaves(values) if isinstance(value, torch.Tensor)]
    return {id(storage): storage for storage in storages}
