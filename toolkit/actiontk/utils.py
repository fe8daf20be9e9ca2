"""Helpers for components, built-in and from plugins alike."""

from actiontk.console import logger
from actiontk.files import atomic_write, is_visible, natural_key
from actiontk.onnx.exporter import to_onnx
from actiontk.onnx.runtime import OnnxModel
from actiontk.plugins.options import at_least, fraction

__all__ = [
    "OnnxModel",
    "at_least",
    "atomic_write",
    "fraction",
    "is_visible",
    "logger",
    "natural_key",
    "to_onnx",
]
