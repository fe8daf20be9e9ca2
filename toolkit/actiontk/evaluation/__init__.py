"""Scores, their metrics and their fusion."""
