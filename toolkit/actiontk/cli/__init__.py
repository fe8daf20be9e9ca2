"""The command line: a thin layer over the Python functions."""

# Importing a module adds its commands to the group.
from actiontk.cli import benchmark, catalogue, check, compose, convert, plugins, pose, predict, report, train  # noqa: F401
from actiontk.cli.app import main

__all__ = ["main"]
