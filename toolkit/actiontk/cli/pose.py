"""``pose``."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import click

import actiontk
from actiontk.cli.app import Output, cfg_options, main
from actiontk.errors import some


@main.command
@click.argument("inputs", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder for the skeleton files.")
@click.option("--people", type=click.IntRange(1), help="People to follow at once.  [default: 2]")
@click.option(
    "--fps", type=click.FloatRange(0, min_open=True), help="The most frames a second.  [default: every frame]"
)
@click.option("--detector", metavar="MODEL", help="Find people with this transformers object detector.")
@click.option("--extractor", metavar="NAME", help="The pose estimator.  [default: BlazePose]")
@click.option("--device", metavar="NAME", help="For --detector: cpu, cuda or cuda:N.  [default: cpu]")
@cfg_options
def pose(inputs: Sequence[str], output: str, cfg_options: Mapping[str, Any], **options: Any) -> Output:
    """Write a skeleton file for each video in INPUTS, which train and predict read.

    The files keep the videos' tree of folders. Run the same command again to continue after an interruption.
    Give the extractor's other options as --cfg-options max_frames=300.
    """
    given = {name: value for name, value in options.items() if value is not None}
    results = actiontk.pose(inputs, output, **{**given, **cfg_options})
    entries = [
        result._asdict() | {"input": str(result.input), "output": result.output and str(result.output)}
        for result in results
    ]
    counts = Counter(result.status for result in results)
    written, kept, failed = counts["written"], counts["kept"], counts["failed"]
    lines = [f"{output}: {written:,} written, {kept:,} already there, {failed:,} failed."]
    empty = [result.input for result in results if result.output and not result.people]
    if empty:
        lines.append(f"Nobody was found in {some(empty)}.")
    return Output(entries, "\n".join(lines), failed=failed > 0)
