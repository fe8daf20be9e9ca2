"""Letting one stage of a long job run beside the next."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_END: Any = object()


def ahead[Item](items: Iterable[Item], count: int = 8) -> Iterator[Item]:
    """Yield the same items, which a thread makes up to ``count`` in advance. An error keeps its place."""
    iterator, pool = iter(items), ThreadPoolExecutor(1, "actiontk-ahead")
    try:
        pending = deque(pool.submit(next, iterator, _END) for _ in range(count))
        while (item := pending.popleft().result()) is not _END:
            pending.append(pool.submit(next, iterator, _END))
            yield item
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # The garbage collector may run this in that thread.
