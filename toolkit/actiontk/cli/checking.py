"""``check`` and ``cache``."""
