"""``predict``."""
