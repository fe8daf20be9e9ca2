"""Worker processes that are light, and never outlive their parent."""

import gc
import math
import multiprocessing
import os
import shutil
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader, Dataset

from actiontk.data.opencv import cv2

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUP = Path("/proc/self/cgroup")
_SHARED_MEMORY = Path("/dev/shm")
_BATCHES_IN_USE = 2  # One that the model has, and one on its way there.


class Loader[T](DataLoader[T]):
    """A loader whose workers can be stopped."""

    def __init__(self, dataset: Dataset[T], start_method: str | None = None, **options: Any) -> None:
        if options.get("num_workers"):
            options["multiprocessing_context"] = start_method or _default_start_method()
        super().__init__(dataset, worker_init_fn=start_worker, **options)

    def close(self) -> None:
        """Stop persistent workers now, not when the garbage collector finds them."""
        if self._iterator is not None:
            self._iterator._shutdown_workers()  # type: ignore[attr-defined]
            self._iterator = None


def _default_start_method() -> str:
    """Fork on Linux. Python's own default imports torch again in each worker, and runs the user's script."""
    method = multiprocessing.get_start_method()
    return "fork" if sys.platform == "linux" and method == "forkserver" else method


def usable_cores() -> int:
    """Count this process's share of the cores, where a job has several on one machine."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = min([cores, *_cpu_quotas()]) // _local_processes()
    return max(1, min(share, int(os.environ.get("SLURM_CPUS_PER_TASK", share))))


def batches_in_shared_memory(batch_bytes: int) -> int:
    """Count the batches that a loader's workers may keep ready. A container often has only 64 MB."""
    if not _SHARED_MEMORY.is_dir():
        return sys.maxsize
    share = shutil.disk_usage(_SHARED_MEMORY).free // _local_processes()
    return max(0, share // batch_bytes - _BATCHES_IN_USE)


def _local_processes() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def _cpu_quotas() -> list[int]:
    """Return the limits, in cores, of this process's control group and those above it."""
    own = Path()
    with suppress(OSError, IndexError):
        own = Path(_OWN_CGROUP.read_text().split("0::/")[1].strip())
    files = [[_CGROUPS / group / "cpu.max"] for group in (own, *own.parents)]
    files.append([_CGROUPS / "cpu/cpu.cfs_quota_us", _CGROUPS / "cpu/cpu.cfs_period_us"])  # Version 1.
    quotas = []
    for paths in files:
        with suppress(OSError, ValueError):  # No limit is written as "max" or -1.
            quota, period = (int(word) for path in paths for word in path.read_text().split())
            if quota > 0:
                quotas.append(math.ceil(quota / period))
    return quotas


def exit_with_parent() -> None:
    """End this process as soon as its parent is killed. A forked one would keep the work directory locked."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def start_worker(_: int) -> None:
    """Keep a loader's worker to one thread, and to memory that it shares."""
    cv2.setNumThreads(0)
    gc.freeze()  # A collection would write to every inherited object, and so copy the parent's memory.
    exit_with_parent()
    # A scheduler signals every process. A worker that died of it would turn the parent's stop into an error.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
