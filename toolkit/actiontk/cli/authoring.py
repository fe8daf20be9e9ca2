"""``doctor`` and ``new-plugin``."""
