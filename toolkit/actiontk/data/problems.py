"""A short summary of many problems."""

import re
from collections import defaultdict
from collections.abc import Sequence

_SHOWN_IN_FULL = 30
_EXAMPLES = 3
_KINDS = 8


def summarise(problems: Sequence[str]) -> list[str]:
    """Return a few problems as they are. Of many, return some of each kind, and count the rest."""
    if len(problems) <= _SHOWN_IN_FULL:
        return list(problems)
    kinds = defaultdict(list)
    for problem in problems:
        words = problem.split()[-6:]  # A problem ends in its cause.
        kinds[tuple(word for word in words if not re.search(r"[\d/\\'_]|\.\w", word))].append(problem)
    commonest = sorted(kinds.values(), key=len, reverse=True)
    lines = []
    for alike in commonest[:_KINDS]:
        lines += alike[:_EXAMPLES]
        if len(alike) > _EXAMPLES:
            lines.append(f"... and {len(alike) - _EXAMPLES:,} more like these.")
    if others := sum(len(alike) for alike in commonest[_KINDS:]):
        lines.append(f"... and {others:,} others.")
    return [*lines, "actiontk check --json lists them all."]
