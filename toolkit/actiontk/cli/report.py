"""``report``."""

from collections.abc import Sequence
from typing import Any

import click

import actiontk
from actiontk.cli.app import Output, main


@main.command
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option(
    "-o", "--output", metavar="FILE", help="The page.  [default: RUN/report.html, or ./report.html]"
)
@click.option(
    "--mistakes",
    type=click.IntRange(0),
    default=12,
    show_default=True,
    help="Mistaken clips to play for each stream. With 0, the page holds no clip.",
)
@click.option("--why", is_flag=True, help="Mark what the model relied on in each clip. It runs the model.")
@click.option("--data-root", metavar="DIR", help="Where the data is now, if it has moved.")
def report(runs: Sequence[str], **options: Any) -> Output:
    """Write one self-contained HTML page about a run, or a comparison of several."""
    path = actiontk.write_report(runs, **options)
    return Output({"report": str(path), "bytes": path.stat().st_size}, f"Saved in {path}")
