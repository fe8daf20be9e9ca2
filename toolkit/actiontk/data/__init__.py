"""Clips, data sets, and the way from a file to a batch."""
