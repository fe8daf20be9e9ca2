"""Checkpoints from other toolkits, and models for other runtimes."""
