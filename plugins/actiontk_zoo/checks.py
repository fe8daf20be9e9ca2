"""Range checks for components' options. The core turns a ``ValueError`` into a config error."""


def at_least(minimum: float, **options: float) -> None:
    """Refuse any option below ``minimum``."""
    for name, value in options.items():
        if value < minimum:
            raise ValueError(f"{name} must be at least {minimum}, not {value}")


def fraction(**options: float) -> None:
    """Refuse any option outside 0 to 1."""
    for name, value in options.items():
        if not 0 <= value <= 1:
            raise ValueError(f"{name} must be from 0 to 1, not {value}")
