"""``benchmark``."""
