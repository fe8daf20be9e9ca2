"""The folder under which everything is cached."""

import os
from pathlib import Path

import platformdirs


def cache_root() -> Path | None:
    """Return the cache's top folder, or None if ``ACTIONTK_CACHE`` is ``off``."""
    setting = os.environ.get("ACTIONTK_CACHE", "")
    if setting.lower() == "off":
        return None
    root = Path(setting).expanduser() if setting else platformdirs.user_cache_path("actiontk")
    return root.absolute()
