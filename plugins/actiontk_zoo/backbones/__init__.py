"""Backbones, one file for each paper."""
