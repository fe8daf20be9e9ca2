"""``compose``."""
