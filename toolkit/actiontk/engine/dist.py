"""The processes of one job: joining them, and what they tell each other.

Only the first process reads and writes the work directory, so machines need not share one. Every function
here also works in a process that is alone.
"""

import atexit
import functools
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from actiontk.console import logger, mute
from actiontk.errors import ActionTKError, ConfigError, RunError
from actiontk.loading.workers import usable_cores
from actiontk.models.device import select_device

T = TypeVar("T")


@dataclass(frozen=True)
class Place:
    """A process's number in its job and on its machine, and the number of processes."""

    rank: int = 0
    local_rank: int = 0
    ranks: int = 1

    @staticmethod
    def given(environ: Mapping[str, str] = os.environ) -> "Place":
        """Read what torchrun or srun has set. A batch script without srun is one process."""
        for names in [("RANK", "LOCAL_RANK", "WORLD_SIZE"), _SLURM]:
            if all(name in environ for name in names):
                return Place(*(int(environ[name]) for name in names))
        return Place()


_SLURM = ("SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS")


def rank() -> int:
    """Return this process's number."""
    return int(distributed.get_rank()) if world_size() > 1 else 0


def world_size() -> int:
    """Return the number of processes that have joined."""
    joined = distributed.is_available() and distributed.is_initialized()
    return int(distributed.get_world_size()) if joined else 1


@contextmanager
def init_dist(device: str | None, store: str | None = None) -> Iterator[torch.device]:
    """Join the job's other processes, if there are any. Yield this one's device.

    mmengine's own launchers would do this, but refuse to run without CUDA.
    """
    place, target = Place.given(), select_device(device)
    if place.ranks == 1:
        yield target
        return
    if target.type == "cuda":
        if target.index is not None:
            raise ConfigError(f"Each process takes its own GPU, so pass --device cuda, not {device}.")
        # Slurm may show each process only the GPU that is meant for it.
        alone = "RANK" not in os.environ and torch.cuda.device_count() == 1
        target = select_device(f"cuda:{0 if alone else place.local_rank}")
    if place.rank:
        mute()
    if not distributed.is_initialized():
        for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
            os.environ.setdefault(name, os.environ.get("OMP_NUM_THREADS", str(usable_cores())))
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
        if not store and "RANK" not in os.environ:
            _address_from_slurm()
        logger.info(f"Waiting for the job's {place.ranks} processes to join.")
        backend = "cpu:gloo,cuda:nccl" if target.type == "cuda" else "gloo"
        distributed.init_process_group(backend, store, rank=place.rank, world_size=place.ranks)
        _patient_group.cache_clear()
        _patient_group()
    atexit.unregister(_leave)
    yield target
    atexit.register(_leave)  # Not after a fault, when it could wait for processes that never come.


def run_on_rank0(function: Callable[[], T]) -> T:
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


def gather(value: T) -> list[T]:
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
    if distributed.is_initialized():
        distributed.destroy_process_group()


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
