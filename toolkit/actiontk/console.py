"""Messages, which go through ``logging``, and progress bars."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger("actiontk")


class _StandardErrorHandler(logging.Handler):
    """Prints to whatever ``sys.stderr`` is at the time, since progress bars replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


@contextmanager
def show_messages(always: bool = False) -> Iterator[None]:
    """Print messages on standard error, unless the program has set up logging of its own."""
    if logger.handlers or (logger.hasHandlers() and not always):
        yield
        return
    handler = _StandardErrorHandler()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(level or logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


def mute() -> None:
    """Silence this process, because the first process of its job prints the same messages."""
    logger.disabled = True


def size(count: float) -> str:
    """Format a number of bytes."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def duration(seconds: float) -> str:
    """Format a time span as ``H:MM:SS``."""
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[str], None]]:
    """Show a bar with the time left, on a terminal only.

    Yields a function that advances the bar by one step and sets the text beside it.
    """
    if not logger.isEnabledFor(logging.INFO) or not sys.stderr.isatty():
        yield lambda detail: None
        return

    from rich import console
    from rich import progress as bars

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left  {task.fields[detail]}", markup=False),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=300,
    ) as bar:
        task = bar.add_task(title, total=total, completed=done, detail="")
        yield lambda detail: bar.update(task, advance=1, detail=detail)
