"""Notes: the warnings that are logged while a command works, kept for its result."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from actiontk.console import logger

_MAX_NOTES = 200


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.notes: list[str] = []
        self._all: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        note = record.getMessage()
        if note in self._all:
            return
        self._all.add(note)
        if len(self._all) <= _MAX_NOTES:
            self.notes.append(note)
        else:
            self.notes[_MAX_NOTES:] = [f"... and {len(self._all) - _MAX_NOTES:,} more notes."]


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Yield a list that gains each distinct warning. They are still logged as usual."""
    collector = _Collector()
    logger.addHandler(collector)
    try:
        yield collector.notes
    finally:
        logger.removeHandler(collector)
