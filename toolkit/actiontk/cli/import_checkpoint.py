"""``import``."""

from typing import Any

import click

import actiontk
from actiontk.cli.app import Output, cfg_options, main
from actiontk.cli.train import data_root


@main.command("import")
@click.argument("checkpoint")
@click.option("-o", "--output", required=True, metavar="FILE", help="A new .pth file.")
@click.option("--classes", metavar="FILE", help="The class names, one a line, in the model's order.")
@click.option(
    "--config",
    metavar="FILE",
    help="The toolkit's config, if the checkpoint has none. It is read, never run.",
)
@data_root
@cfg_options
def import_(checkpoint: str, output: str, **options: Any) -> Output:
    """Convert an MMAction2 or PYSKL CHECKPOINT, without running code from it.

    The result works with test, predict, export and train --load-from.
    """
    path = actiontk.import_checkpoint(checkpoint, output, **options)
    return Output({"checkpoint": str(path)}, f"Saved {path}")
