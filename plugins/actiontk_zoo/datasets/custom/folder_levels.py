"""Which level of a tree of folders holds the splits, and which the classes."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from actiontk import DataError
from actiontk.utils import fold_name, some
from actiontk_zoo.datasets.custom.words import COUNTER_WORDS, PERSON_WORDS, PLAIN_WORDS, split_named

Parts = tuple[str, ...]  # The folders from the root down to one that has clips.
_NUMBERED = re.compile(r"(\D*?) ?\d+")
_NOT_CLASSES = PERSON_WORDS | {"p", "s", "batch", "day", "session", "site"}
_NOT_CLASSES |= {word for word in COUNTER_WORDS if len(word) > 1}


def split_level(tree: Collection[Parts]) -> int | None:
    """Return the level, counted from 0, whose folders are named for splits."""
    for level in range(max(map(len, tree), default=0)):
        names = {parts[level] for parts in tree if len(parts) > level}
        splits = set(filter(split_named, names))
        # One such name among others can be a class, as in bus/ and train/, unless it has folders of clips.
        holds_folders = level == 0 and any(len(parts) > 1 and parts[0] in splits for parts in tree)
        if len(splits) > 1 or (splits and (splits == names or holds_folders)):
            return level
    return None


def class_level(root: Path, tree: Collection[Parts], is_class: Callable[[str], bool | None]) -> int:
    """Return the level of the classes, in a tree without its level of splits.

    The classes are the first level that branches, or a deeper one whose names repeat under several folders.

    Args:
        root: The tree's folder, for messages.
        tree: The folders that have clips.
        is_class: What the options say of a folder's name, if anything.
    """
    levels: dict[int, list[str]] = {}
    for level in range(max(map(len, tree), default=0)):
        parents = defaultdict(set)
        for parts in tree:
            if len(parts) > level:
                parents[fold_name(parts[level])].add(parts[:level])
        repeating = sum(len(own) > 1 for own in parents.values())
        common = sum(len(parts) > level for parts in tree) > len(tree) / 2
        if len(parents) > 1 and (not levels or (common and repeating >= len(parents) / 2)):
            levels[level] = sorted({parts[level] for parts in tree if len(parts) > level})
    if len(levels) < 2:
        return next(iter(levels), 0)
    first = min(levels)
    tests: list[Callable[[int, str], bool]] = [
        lambda level, name: is_class(name) is True,
        lambda level, name: is_class(name) is not False,
        lambda level, name: not _is_numbered_item(name, bare=level > first),
        lambda level, name: fold_name(name) not in PLAIN_WORDS,
    ]
    for test in tests:
        passed = {level: names for level, names in levels.items() if any(test(level, name) for name in names)}
        levels = passed or levels
    if len(levels) > 1:
        readings = " or ".join(f"{level + 1} for {some(names)}" for level, names in levels.items())
        raise DataError(
            f"The classes of {root} could be at more than one level of folders. Say which with"
            f" --cfg-options dataset.class_level=N, where N is {readings}."
        )
    return next(iter(levels))


def _is_numbered_item(name: str, bare: bool) -> bool:
    """Tell names such as ``Person 1`` and ``cam2``. With ``bare``, a number alone counts too."""
    match = _NUMBERED.fullmatch(fold_name(name))
    return match is not None and (match[1] in _NOT_CLASSES or (bare and not match[1]))
