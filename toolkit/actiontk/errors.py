"""The errors that a user can fix. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable, Sequence


class ActionTKError(Exception):
    """A problem with the user's input or installation, described in a line or two."""


class ConfigError(ActionTKError):
    """A config or an option is wrong."""


class IncompatibleError(ConfigError):
    """Two components cannot work together."""


class DataError(ActionTKError):
    """A data, score or checkpoint file is missing or unusable."""


class PluginError(ActionTKError):
    """A component is not installed, is ambiguous or fails to load."""


class RunError(ActionTKError):
    """A run cannot start or go on."""


class LostContactError(RunError):
    """Another process of the job has stopped. The cause is in that process."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """Return a sentence that offers the nearest valid name, or all of them if none is near."""
    by_folded = {choice.casefold(): choice for choice in sorted(valid)}
    if near := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[near[0]]!r}?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else "There are none."


def some(items: Sequence[object], limit: int = 3) -> str:
    """Name the first few items, and count the rest."""
    named = ", ".join(str(item) for item in items[:limit])
    return named if len(items) <= limit else f"{named} and {len(items) - limit:,} more"
