"""Instruments: time, arithmetic and peak memory of a piece of work."""

import statistics
import time
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from actiontk.data.input_spec import InputSpec
from actiontk.models.build import blank_batch, build_recognizer

Work = Callable[[], object]
_MIN_REPEATS = 3


def seconds(work: Work, device: torch.device, budget: float) -> float:
    """Return the median time of ``work``, repeated for about ``budget`` seconds after a warm-up."""

    def once() -> float:
        start = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return time.perf_counter() - start

    once()
    times: list[float] = []
    while len(times) < _MIN_REPEATS or sum(times) < budget:
        times.append(once())
    return statistics.median(times)


def flops(model: dict[str, Any], spec: InputSpec, classes: int) -> int:
    """Count the operations of one clip's convolutions and matrix products. A multiply-add is two."""
    with torch.device("meta"):  # Here attention is counted too, which on a CPU it is not.
        recognizer = build_recognizer(model, spec, classes).to("meta").eval()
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
        given = {value.untyped_storage().data_ptr() for value in args if isinstance(value, torch.Tensor)}
        for value in result if isinstance(result, tuple | list) else [result]:
            if (
                isinstance(value, torch.Tensor)
                and (storage := value.untyped_storage()).data_ptr() not in given
            ):
                self._change(storage.nbytes())
                weakref.finalize(storage, self._change, -storage.nbytes())
        return result

    def _change(self, size: int) -> None:
        self.now += size
        self.peak = max(self.peak, self.now)
