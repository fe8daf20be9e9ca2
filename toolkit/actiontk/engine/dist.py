"""The processes of one job: joining them, and what they tell each other.

Only the first process reads and writes the work directory, so machines need not share one. Every function
here also works in a process that is alone.
"""

import atexit
import functools
import gc
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from mmengine.dist import get_rank, get_world_size
from torch import distributed

from actiontk.console import logger, mute
from actiontk.errors import ActionTKError, ConfigError, RunError
from actiontk.loading.workers import usable_cores
from actiontk.models.device import device_named, select_device, unused_gpu

_TORCHRUN = ("RANK", "LOCAL_RANK", "WORLD_SIZE")
_SLURM = ("SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS")


@dataclass(frozen=True)
class Place:
    """A process's number in its job and on its machine, and the number of processes."""

    rank: int = 0
    local_rank: int = 0
    ranks: int = 1

    @staticmethod
    def given(environ: Mapping[str, str] = os.environ) -> "Place":
        """Read what torchrun or srun has set. A batch script, or an interactive shell, is one process."""
        if all(name in environ for name in _TORCHRUN):
            return Place(*(int(environ[name]) for name in _TORCHRUN))
        if all(name in environ for name in _SLURM) and not _is_in_slurm_shell(environ):
            return Place(*(int(environ[name]) for name in _SLURM))
        return Place()


def _is_in_slurm_shell(environ: Mapping[str, str]) -> bool:
    """Tell whether this was typed in the shell of ``srun --pty``, whose other tasks will never run it."""
    task = environ.get("SLURM_TASK_PID")
    if "SLURM_PTY_PORT" not in environ or environ["SLURM_PROCID"] != "0" or task == str(os.getpid()):
        return False
    with suppress(
        OSError
    ):  # A step that is started from such a shell inherits the variable, but no terminal.
        return not os.readlink(f"/proc/{task}/fd/0").startswith("pipe:")
    return True


def rank() -> int:
    """Return this process's number."""
    return int(get_rank())


def world_size() -> int:
    """Return the number of processes that have joined."""
    return int(get_world_size())


@contextmanager
def init_dist(device: str | None, store: str | None = None) -> Iterator[torch.device]:
    """Join the job's other processes, if there are any. Yield this one's device.

    They meet through the file ``store``, or else at the address that torchrun or Slurm gives. mmengine's own
    launchers would do this, but refuse to run without CUDA.
    """
    place = Place.given()
    if place.rank:
        mute()
    target = _own_device(device, place)
    if place.ranks == 1:
        yield target
        return
    if not distributed.is_initialized():
        _join(place, target, store)
    atexit.unregister(_leave)
    yield target
    atexit.register(_leave)  # Not after a fault, when it could wait for processes that never come.


def _own_device(name: str | None, place: Place) -> torch.device:
    """Choose and check the device. Hours of training must not fall to the CPU unnoticed."""
    problem = unused_gpu() if name in (None, "auto") else None
    if problem and torch.version.cuda and torch.cuda.device_count():
        raise RunError(f"There is a GPU, but {problem} To use the CPU, pass --device cpu.")
    if problem:
        logger.warning(f"Using the CPU, since {problem}")
    device = device_named(name)
    if device.type == "cpu" or place.ranks == 1:
        return select_device(name)
    if device.index is not None:
        raise ConfigError(f"Each process takes its own GPU, so pass --device cuda, not {name}.")
    # Slurm may show each process only the GPU that is meant for it.
    alone = "RANK" not in os.environ and torch.cuda.device_count() == 1
    return select_device(f"cuda:{0 if alone else place.local_rank}")


def _join(place: Place, device: torch.device, store: str | None) -> None:
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, os.environ.get("OMP_NUM_THREADS", str(usable_cores())))
    torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
    if not store and "RANK" not in os.environ:
        _address_from_slurm()
    logger.info(f"Waiting for the job's {place.ranks} processes to join.")
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo",
        # Not a file:// address, in which torch leaves a space encoded.
        store=distributed.FileStore(store, place.ranks) if store else None,  # type: ignore[attr-defined]
        rank=place.rank,
        world_size=place.ranks,
    )
    _patient_group.cache_clear()
    _patient_group()


def run_on_rank0[T](function: Callable[[], T]) -> T:
    """Run a function in the first process. Every process gets its result, or its error."""
    if world_size() == 1:
        return function()
    outcome: list[Any] = [None, None]
    if rank() == 0:
        try:
            outcome[0] = function()
        except ActionTKError as error:
            outcome[1] = error
    distributed.broadcast_object_list(outcome, group=_patient_group())
    if outcome[1]:
        raise outcome[1]
    result: T = outcome[0]
    return result


def gather[T](value: T) -> list[T]:
    """Return every process's value, in every process."""
    values = [value] * world_size()
    if world_size() > 1:
        distributed.all_gather_object(values, value, group=_patient_group())
    return values


@functools.cache
def _patient_group() -> Any:
    """A group on the host that can wait for hours, as for a cache to fill. A dead process ends the wait."""
    return distributed.new_group(backend="gloo", timeout=timedelta(days=7))


def _leave() -> None:
    """End gloo's threads while Python still runs.

    They stop only when nothing refers to their group any more. One that is still freeing its last tensor when
    the interpreter shuts down asks for the GIL, and that aborts the process.
    """
    _patient_group.cache_clear()
    if distributed.is_initialized():
        distributed.destroy_process_group()
    gc.collect()


def _address_from_slurm() -> None:
    """Meet on the step's first node, at a port that other jobs there are unlikely to use."""
    job, step = (int(os.environ.get(name, 0)) for name in ("SLURM_JOB_ID", "SLURM_STEP_ID"))
    os.environ.setdefault("MASTER_PORT", str(20000 + (job * 31 + step) % 10000))
    if "MASTER_ADDR" not in os.environ:
        try:
            command = ["scontrol", "show", "hostnames", os.environ["SLURM_STEP_NODELIST"]]
            os.environ["MASTER_ADDR"] = subprocess.check_output(command, text=True).split()[0]
        except (KeyError, IndexError, OSError, subprocess.CalledProcessError) as error:
            raise RunError(f"Slurm does not name the job's first node ({error}). Set MASTER_ADDR.") from error
