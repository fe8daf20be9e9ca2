"""Choose the clips to hold out: each class's share, in whole groups."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence


def held_groups(labels: Sequence[int], groups: Sequence[str], share: float, seed: int) -> set[str]:
    """Return the groups that hold about ``share`` of each class, and never the whole of a class.

    Groups are tried in the order of their hashes, so the choice does not depend on the order of the clips,
    and adding clips moves few of the others.
    """
    members: dict[str, Counter[int]] = defaultdict(Counter)
    for label, group in zip(labels, groups, strict=True):
        members[group][label] += 1
    order = sorted(members, key=lambda group: hashlib.sha256(f"{seed} {group!a}".encode()).digest())
    totals, taken = Counter(labels), Counter[int]()
    wanted = {label: max(1, round(share * total)) for label, total in totals.items()}
    held: set[str] = set()

    def hold(group: str) -> None:
        if all(taken[label] + count < totals[label] for label, count in members[group].items()):
            held.add(group)
            taken.update(members[group])

    for group in order:
        # The change in the squared distance from the wanted counts, with every class weighing the same.
        change = sum(
            count * (count + 2 * (taken[label] - wanted[label])) / totals[label] ** 2
            for label, count in members[group].items()
        )
        if change < 0:
            hold(group)
    for group in sorted(order, key=lambda group: members[group].total()):
        if any(taken[label] == 0 for label in members[group]):  # Too many is better than none.
            hold(group)
    return held
