"""Messages and progress bars, all on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_muted = False


def mute() -> None:
    """Silence this process, since another of the same job speaks for it."""
    global _muted
    _muted = True


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    if not _muted:
        print(message, file=sys.stderr, flush=True)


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
    if _muted or not sys.stderr.isatty():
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
