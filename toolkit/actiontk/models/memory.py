"""Fitting work into a device's memory."""

import gc
import re
from collections.abc import Callable

import torch

_NO_MEMORY = re.compile("DefaultCPUAllocator|CUDA (error: )?out of memory|_STATUS_ALLOC_FAILED")


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether an allocation failed, on the host or on a GPU."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(_NO_MEMORY.search(str(error)))


def in_fewest_parts[T](work: Callable[[int], T], items: int) -> tuple[T, int]:
    """Call ``work`` with 1, 2, 4, ... parts, up to one for each item, until it has enough memory.

    Returns:
        Its result, and the number of parts.
    """
    parts = 1
    while True:
        try:
            return work(parts), parts
        except (RuntimeError, MemoryError) as error:
            if parts >= items or not is_out_of_memory(error):
                raise
        gc.collect()  # Only here is the error gone, with the tensors that its traceback held.
        torch.cuda.empty_cache()
        parts = min(2 * parts, items)
