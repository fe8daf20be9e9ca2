"""``compose``."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import actiontk
from actiontk.cli.app import Output, cfg_options, main, split_pair
from actiontk.cli.tables import matrix_table
from actiontk.cli.train import batch_size, data_root, device, epochs


def _parse_streams(ctx: click.Context, param: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    streams = dict(map(split_pair, pairs))
    if len(streams) < len(pairs):
        raise click.BadParameter("Give each stream a name of its own.")
    return streams


@main.command
@click.option("--dataset", metavar="NAME", help="The data set.")
@click.option("--backbone", metavar="NAME", help="The backbone.  [default: one for each kind of clip]")
@click.option("--head", metavar="NAME", help="The head.  [default: the backbone's usual one]")
@click.option("--from", "base", metavar="CONFIG", help="Start from a config, or a folder or list of clips.")
@click.option(
    "--stream",
    "streams",
    multiple=True,
    metavar="NAME=CONFIG",
    callback=_parse_streams,
    help="Add a stream; repeat for each.",
)
@click.option("--fusion", metavar="NAME", help="How to fuse the streams.  [default: SoftmaxSum]")
@data_root
@epochs
@batch_size
@device
@cfg_options
@click.option("-o", "--output", metavar="FILE", help="A new .py file.  [default: only print the config]")
@click.option("--matrix", is_flag=True, help="Show which data sets, backbones and heads work together.")
def compose(output: str | None, matrix: bool, **options: Any) -> Output:
    """Write a short config, checked so that its parts work together.

    \b
    actiontk compose --dataset KTH --backbone DenseNet3D --data-root ~/kth -o kth.py
    actiontk compose --from stgcn_ntu_cv --backbone NonLocalSTGCN --epochs 50 -o mine.py
    actiontk compose --stream skeleton=mine.py --stream video=slowfast_ntu_cv -o both.py
    """  # noqa: D301 - click keeps the lines of a paragraph that starts with a backspace
    from actiontk.config.literals import to_source

    if matrix:
        if output or any(options.pop(name) for name in ("base", "streams", "fusion")):
            raise click.UsageError(
                "--matrix writes no config, so it takes no -o, --from, --stream or --fusion."
            )
        del options["device"]
        return _matrix(**options)
    config = actiontk.compose(output, **options)
    if output is None:
        return Output(config, to_source(config, "Made by actiontk compose.").rstrip())
    text = Path(output).expanduser().read_text("utf-8")
    return Output(config, f"{text}\nSaved in {output}. To train it: actiontk train {output}")


def _matrix(dataset: str | None, backbone: str | None, head: str | None, **flags: Any) -> Output:
    from actiontk.config.compose.matrix import matrix
    from actiontk.config.experiment import flag_options

    if dataset is None and flags["data_root"]:
        raise click.UsageError("--data-root belongs to one data set: name it with --dataset.")
    cells = [asdict(cell) for cell in matrix(dataset, backbone, head, flag_options(**flags))]
    return Output(cells, matrix_table(cells))
