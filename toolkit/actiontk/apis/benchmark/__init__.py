"""Measuring the size and speed of models and loaders."""
