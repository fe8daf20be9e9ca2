"""What happens while a cache entry is made: the warnings that are logged, and the entries that are used."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from actiontk.console import logger


@dataclass
class Trace:
    """Warnings, and the keys of entries. Each is a dict that serves as an ordered set."""

    notes: dict[str, None] = field(default_factory=dict)
    inputs: dict[str, None] = field(default_factory=dict)


_current: ContextVar[Trace | None] = ContextVar("trace", default=None)


@contextmanager
def tracing() -> Iterator[Trace]:
    """Collect warnings in place of showing them. A silenced logger collects too, for later runs."""
    trace = Trace()
    token = _current.set(trace)
    level, disabled = logger.level, logger.disabled
    logger.addFilter(_collect)
    logger.disabled = False
    if not logger.isEnabledFor(logging.WARNING):
        logger.setLevel(logging.WARNING)
    try:
        yield trace
    finally:
        _current.reset(token)
        logger.disabled = disabled
        if logger.level != level:
            logger.setLevel(level)


def trace_input(*keys: str) -> None:
    """Record that the entry being made, if there is one, depends on these."""
    trace = _current.get()
    if trace is not None:
        trace.inputs.update(dict.fromkeys(keys))


def _collect(record: logging.LogRecord) -> bool:
    trace = _current.get()
    if trace is None or record.levelno != logging.WARNING:
        return True
    trace.notes[record.getMessage()] = None
    return False
