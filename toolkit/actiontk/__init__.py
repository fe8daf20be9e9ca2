"""A plugin-based toolkit for human action recognition from video and skeletons.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used, so that listing
plugins needs neither torch nor mmengine.
"""

import ast
import importlib
from pathlib import Path

__version__ = "0.1.0"

_MODULE_OF = {
    alias.name: node.module
    for node in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(node, ast.ImportFrom) and node.module
    for alias in node.names
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'actiontk' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
