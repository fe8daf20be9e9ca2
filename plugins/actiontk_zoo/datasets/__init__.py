"""Data sets, each read as it is distributed."""
