"""The command line: a thin layer over the Python functions."""

# Importing a module adds its commands to the group.
from actiontk.cli import (  # noqa: F401
    benchmark,
    catalogue,
    check,
    compose,
    export,
    import_checkpoint,
    plugins,
    pose,
    predict,
    report,
    train,
)
from actiontk.cli.app import main

__all__ = ["main"]
