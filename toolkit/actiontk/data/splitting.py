"""Choosing which groups to hold out: for testing, for validation, and as folds."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

Members = dict[str, Counter[int]]  # For each group, its clips of each class.
_GOLDEN_RATIO = 0.6180339887498949


def draw_test_groups(
    labels: Sequence[int], groups: Sequence[str], share: float, seed: int, barred: Collection[str] = ()
) -> set[str]:
    """Return about ``share`` of the groups, so that each keeps its side when others are added.

    A group is held out if a number that depends only on its name and the seed is below ``share``. There are
    two exceptions, which matter in small data sets: no class gives far more than its share, and a class that
    would go untested gives its first group. A ``barred`` group is never held out.
    """
    members = _members(labels, groups)
    draws = {group: (_draw(group) - seed * share) % 1 for group in members if group not in barred}
    order = sorted(draws, key=draws.__getitem__)
    choice = _Choice(members)
    for group in order:
        if draws[group] < share:
            choice.hold(group, at_most=(1 + share) / 2)
    choice.cover_classes(order)
    return choice.held


def nearest_share(
    labels: Sequence[int], groups: Sequence[str], share: float, seed: int, barred: Collection[str] = ()
) -> set[str]:
    """Return the groups whose clips come nearest to ``share`` of each class. Seeds take them in turn."""
    members = _members(labels, groups)
    order = sorted((group for group in members if group not in barred), key=_hash)
    first = seed * max(1, round(share * len(order))) % max(1, len(order))
    order = order[first:] + order[:first]
    choice = _Choice(members)
    wanted = {label: max(1, share * total) for label, total in choice.totals.items()}
    for group in order:
        # The change in the squared distance from the wanted counts, with every class weighing the same.
        change = sum(
            count * (count + 2 * (choice.taken[label] - wanted[label])) / choice.totals[label] ** 2
            for label, count in members[group].items()
        )
        if change < 0:
            choice.hold(group)
    # A class that a held group happens to lack is not worth another person. One with groups of its own is.
    choice.cover_classes([group for group in order if not choice.taken.keys() & members[group].keys()])
    return choice.held


def assign_folds(labels: Sequence[int], groups: Sequence[str], count: int) -> dict[str, int]:
    """Deal whole groups into at most ``count`` folds, each with about the same clips of every class."""
    members, totals = _members(labels, groups), Counter(labels)
    folds: list[Counter[int]] = [Counter() for _ in range(count)]
    sizes = [0] * count
    assigned = {}
    for group in sorted(members, key=lambda group: (-members[group].total(), _hash(group))):
        own = members[group]
        crowding = [sum(fold[label] * own[label] / totals[label] ** 2 for label in own) for fold in folds]
        _, _, best = min(zip(crowding, sizes, range(count), strict=True))
        assigned[group] = best
        folds[best].update(own)
        sizes[best] += own.total()
    return assigned


class _Choice:
    """The groups that are held out so far. Every class always keeps a training clip."""

    def __init__(self, members: Members) -> None:
        self.members = members
        self.held: set[str] = set()
        self.taken: Counter[int] = Counter()
        self.totals: Counter[int] = Counter()
        for own in members.values():
            self.totals.update(own)

    def hold(self, group: str, at_most: float = 1) -> None:
        """Hold a group out, unless that would take more than ``at_most`` of one of its classes."""
        for label, count in self.members[group].items():
            taken, total = self.taken[label] + count, self.totals[label]
            if taken == total or taken > at_most * total:
                return
        self.held.add(group)
        self.taken.update(self.members[group])

    def cover_classes(self, order: Sequence[str]) -> None:
        """Hold out the first group of each class that has none, passing over very large groups at first."""
        for at_most in (0.5, 1):
            for group in order:
                if any(self.taken[label] == 0 for label in self.members[group]):
                    self.hold(group, at_most)


def _members(labels: Sequence[int], groups: Sequence[str]) -> Members:
    members: Members = defaultdict(Counter)
    for label, group in zip(labels, groups, strict=True):
        members[group][label] += 1
    return members


def _draw(group: str) -> float:
    """Return a number from 0 to 1. Those of s1, s2, s3... are spread evenly, so their share is close."""
    numbered = re.fullmatch(r"(group .*?)(\d{1,6})(\D*)", group)
    if not numbered:
        return _hash(group)
    before, number, after = numbered.groups()
    return (_hash(before + after) + int(number) * _GOLDEN_RATIO) % 1


def _hash(text: str) -> float:
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).digest()
    return int.from_bytes(digest[:6], "big") / 2**48
