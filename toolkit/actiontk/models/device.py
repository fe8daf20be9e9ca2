"""Choosing the device and the precision."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from actiontk.errors import ConfigError, RunError
from actiontk.loading.workers import usable_cores
from actiontk.models.base import Backbone
from actiontk.models.memory import is_out_of_memory
from actiontk.models.recognizer import Precision

_FIRST_WITH_FAST_FP16 = (7, 0)  # Volta's compute capability.
CUDA_FIX = "Install the build of torch for this GPU and its driver, as pytorch.org describes."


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
        return device
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if (device.index or 0) >= gpus:
        cause = unused_gpu() or f"torch {torch.__version__} sees {gpus} GPUs."
        raise ConfigError(f"There is no device {name!r}: {cause}")
    if device.index is not None:
        torch.cuda.set_device(device)
    probe(device)
    return device


def probe(device: torch.device) -> None:
    """Run a kernel. torch reports a GPU as available even if it has no code for it."""
    try:
        torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        cause = str(error).strip().partition("\n")[0]
        raise RunError(f"torch {torch.__version__} cannot run on {device}: {cause}. {CUDA_FIX}") from error


def unused_gpu() -> str | None:
    """If there is an NVIDIA GPU that torch cannot use, say why, and what to do."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if torch.cuda.is_available() or hidden or not shutil.which("nvidia-smi"):
        return None
    if not torch.version.cuda:
        return f"torch {torch.__version__} is built without CUDA. {CUDA_FIX}"
    return f"torch {torch.__version__} needs a GPU with a driver for CUDA {torch.version.cuda}. {CUDA_FIX}"


def precision_on(device: torch.device, setting: str, backbone: Backbone | type[Backbone]) -> Precision:
    """Choose when to autocast.

    ``auto`` uses bf16 where it is in hardware, and on a CPU only to train. An older GPU trains in fp16, but
    predicts in fp32, since weights from elsewhere may overflow fp16.
    """
    if setting != "auto":
        return Precision(setting, setting)
    if device.type == "cuda":
        if torch.cuda.is_bf16_supported(including_emulation=False):
            return Precision("bf16", "bf16")
        has_fp16 = torch.cuda.get_device_capability(device) >= _FIRST_WITH_FAST_FP16
        return Precision("fp16" if has_fp16 else "fp32")
    return Precision("bf16" if backbone.bf16_on_cpu and torch.cpu._is_avx512_bf16_supported() else "fp32")


@contextmanager
def kernel_settings(config: Mapping[str, Any]) -> Iterator[None]:
    """Apply a stream's ``cudnn_benchmark``, and use no more threads than a container's quota allows.

    Afterwards undo both, and what mmengine sets for determinism.
    """
    threads = torch.get_num_threads()
    if threads > usable_cores() and "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(usable_cores())
    cudnn = torch.backends.cudnn
    before = cudnn.benchmark, cudnn.deterministic, torch.are_deterministic_algorithms_enabled()
    cudnn.benchmark = config.get("env_cfg", {}).get("cudnn_benchmark", cudnn.benchmark)
    try:
        yield
    finally:
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)
        cudnn.benchmark, cudnn.deterministic, deterministic = before
        if deterministic != torch.are_deterministic_algorithms_enabled():  # Setting it imports the compiler.
            torch.use_deterministic_algorithms(deterministic)
