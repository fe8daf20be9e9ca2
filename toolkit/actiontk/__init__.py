"""A plugin-based toolkit for human action recognition from video and skeletons.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used, so that listing
plugins needs neither torch nor mmengine.
"""

import os

import lazy_loader

# These libraries report usage by default, and read their setting once, when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
