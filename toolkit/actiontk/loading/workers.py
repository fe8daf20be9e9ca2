"""Worker processes that are light, and never outlive their parent."""

import gc
import multiprocessing
import os
import signal
import threading
from typing import Any, TypeVar

from torch.utils.data import DataLoader, Dataset

from actiontk.data.opencv import cv2

T = TypeVar("T")


class Loader(DataLoader[T]):
    """A loader whose workers can be stopped."""

    def __init__(self, dataset: Dataset[T], **options: Any) -> None:
        super().__init__(dataset, worker_init_fn=start_worker, **options)

    def close(self) -> None:
        """Stop persistent workers now, not when the garbage collector finds them."""
        if self._iterator is not None:
            self._iterator._shutdown_workers()  # type: ignore[attr-defined]
            self._iterator = None


def usable_cores() -> int:
    """Count this process's share of the cores, where a job has several on one machine."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(1, min(share, int(os.environ.get("SLURM_CPUS_PER_TASK", share))))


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
