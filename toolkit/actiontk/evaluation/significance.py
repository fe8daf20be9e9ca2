"""How far a top-1 can be trusted, and whether two differ beyond chance. Both count in groups, not clips."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from actiontk.errors import DataError, some
from actiontk.evaluation.scores import Scores

_LEVEL = 0.05


class Comparison(NamedTuple):
    """The second run's top-1 less the first's, and how often chance alone would give as large a gap."""

    difference: float
    p_value: float

    @property
    def significant(self) -> bool:
        """Whether the difference is beyond chance, at the 5% level."""
        return self.p_value < _LEVEL


def top1_interval(scores: Scores) -> list[float]:
    """Return a 95% interval for top-1: Wilson's, on the number of independent clips that these are worth.

    That number comes from the spread between the groups, and is lowered where few groups show that spread,
    as Korn and Graubard do for surveys. It is never below the worth of groups that each act as one clip.
    """
    from scipy import special  # Slow to import, and prediction never needs it.

    groups = _group_numbers(scores.groups or [""] * len(scores.ids))
    sizes, hits = np.bincount(groups), np.bincount(groups, _hits(scores))
    clips, count = len(groups), len(sizes)
    share = hits.sum() / clips
    worth = clips**2 / (sizes @ sizes)
    if 1 < count < clips:
        variance = count / (count - 1) * np.square(hits - share * sizes).sum() / clips**2
        from_spread = min(clips, share * (1 - share) / variance) if variance > 0 else clips
        t_of_clips, t_of_groups = special.stdtrit([clips - 1, count - 1], 1 - _LEVEL / 2)
        worth = max(worth, from_spread * (t_of_clips / t_of_groups) ** 2)
    pull = special.ndtri(1 - _LEVEL / 2) ** 2 / worth
    centre = (share + pull / 2) / (1 + pull)
    radius = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return [float(np.clip(centre - radius, 0, share)), float(np.clip(centre + radius, share, 1))]


def compare(first: Scores, second: Scores) -> Comparison:
    """Test whether two runs differ in top-1 on the same clips.

    This is the exact permutation test in which each group may swap its two results. Without groups it is
    McNemar's exact test. With under six groups no difference can be significant.
    """
    if different := sorted(set(first.ids) ^ set(second.ids)):
        raise DataError(f"Runs are compared on the same clips, but only one has {some(different)}.")
    row_of = {clip: row for row, clip in enumerate(second.ids)}
    rows = [row_of[clip] for clip in first.ids]
    names = first.groups or [second.groups[row] if second.groups else "" for row in rows]
    gains = np.bincount(_group_numbers(names), _hits(second)[rows] - _hits(first)).astype(int)
    sizes = np.abs(gains[gains != 0])
    chances = np.ones(1)  # Of each sum of the gains that fall to the second run.
    for size in sizes:
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    gaps = np.abs(2 * np.arange(len(chances)) - sizes.sum())
    p_value = min(1.0, float(chances[gaps >= abs(gains.sum())].sum()))
    return Comparison(float(gains.sum() / len(rows)), p_value)


def _hits(scores: Scores) -> NDArray[np.float64]:
    return np.asarray(scores.probabilities.argmax(1) == scores.labels, np.float64)


def _group_numbers(names: Sequence[str]) -> NDArray[np.int64]:
    """Number the groups from 0. A clip without one is a group of its own."""
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(name or row, len(numbers)) for row, name in enumerate(names)])
