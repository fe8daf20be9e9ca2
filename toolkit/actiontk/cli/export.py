"""``export``."""

from typing import Any

import click

import actiontk
from actiontk.cli.app import Output, main


@main.command
@click.argument("run")
@click.option("-o", "--output", required=True, metavar="PATH", help="A new folder, or a new .onnx file.")
@click.option("--stream", metavar="NAME", help="Export only this stream.")
@click.option("--int8", is_flag=True, help="Quantise the parts of a bundle that lose under a point by it.")
@click.option("--data-root", metavar="DIR", help="Where the training clips are now, for --int8.")
def export(run: str, output: str, **options: Any) -> Output:
    """Export RUN as a bundle, which predict runs without torch; or as an ONNX file for each network."""
    files = {name: str(path) for name, path in actiontk.export(run, output, **options).items()}
    return Output(files, "\n".join(f"Saved {file}" for file in files.values()))
