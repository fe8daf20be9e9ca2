"""The command line: a thin layer over the Python functions."""

from actiontk.cli import catalogue, runs
from actiontk.cli.app import main

for command in (catalogue.list_, catalogue.info, runs.train, runs.test, runs.fuse):
    main.add_command(command)

__all__ = ["main"]
