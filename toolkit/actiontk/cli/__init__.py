"""The command line: a thin layer over the Python functions."""

# Importing a module adds its commands to the group.
from actiontk.cli import (  # noqa: F401
    authoring,
    benchmarking,
    catalogue,
    checking,
    composing,
    converting,
    predicting,
    reporting,
    runs,
)
from actiontk.cli.app import main

__all__ = ["main"]
