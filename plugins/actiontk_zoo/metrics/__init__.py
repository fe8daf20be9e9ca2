"""Metrics that a config can name, beside those that every result has."""
