"""Choosing the device and the precision."""

import ctypes
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from actiontk.errors import ConfigError
from actiontk.models.base import Backbone
from actiontk.models.recognizer import Precision

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def device_named(name: str | None) -> torch.device:
    """Return the device of that name; by default CUDA where there is one, else the CPU."""
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(str(name).lower())
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise ConfigError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    return device


def select_device(name: str | None) -> torch.device:
    """Return the device of that name, checked and ready for use."""
    device = device_named(name)
    if device.type == "cpu":
        _reuse_freed_memory()
    elif (device.index or 0) >= (gpus := torch.cuda.device_count() if torch.cuda.is_available() else 0):
        raise ConfigError(f"There is no device {name!r}: torch {torch.__version__} sees {gpus} GPUs.")
    elif device.index is not None:
        torch.cuda.set_device(device)
    return device


def precision_on(device: torch.device, setting: str, backbone: Backbone | type[Backbone]) -> Precision:
    """Choose when to autocast. ``auto`` uses bf16 where it is in hardware, and on a CPU only to train."""
    if setting != "auto":
        return Precision(setting, setting)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return Precision("bf16", "bf16") if native else Precision()
    return Precision("bf16" if backbone.bf16_on_cpu and torch.cpu._is_avx512_bf16_supported() else "fp32")


@contextmanager
def kernel_settings(config: Mapping[str, Any]) -> Iterator[None]:
    """Apply a stream's ``cudnn_benchmark``. Afterwards undo it, and what mmengine sets for determinism."""
    cudnn = torch.backends.cudnn
    before = cudnn.benchmark, cudnn.deterministic, torch.are_deterministic_algorithms_enabled()
    cudnn.benchmark = config.get("env_cfg", {}).get("cudnn_benchmark", cudnn.benchmark)
    try:
        yield
    finally:
        cudnn.benchmark, cudnn.deterministic, deterministic = before
        if deterministic != torch.are_deterministic_algorithms_enabled():  # Setting it imports the compiler.
            torch.use_deterministic_algorithms(deterministic)


def _reuse_freed_memory() -> None:
    """Stop glibc from handing each large activation back to the kernel, to fault it in again a step later."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**30)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
