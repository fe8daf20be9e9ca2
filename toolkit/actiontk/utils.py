"""Helpers for components, built-in and from plugins alike."""

from actiontk.console import logger
from actiontk.files import atomic_write, is_visible, natural_key
from actiontk.plugins.options import at_least, fraction

__all__ = ["at_least", "atomic_write", "fraction", "is_visible", "logger", "natural_key"]
