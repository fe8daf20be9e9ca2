"""Frozen models that turn video into skeletons or features."""
