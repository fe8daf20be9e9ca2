"""Give each clip its group: from a column, from a pattern, or from the names."""

import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from actiontk import DataError
from actiontk.utils import fold_name, natural_key, some, suggest
from actiontk_zoo.datasets.custom.entries import Entry, Remarks, tidy
from actiontk_zoo.datasets.custom.name_groups import find_groups


def assign_groups(
    entries: Sequence[Entry], pattern: re.Pattern[str] | Literal[False] | None, root: Path, remarks: Remarks
) -> tuple[list[Entry], bool]:
    """Return the entries with their groups, each in one spelling, and whether the groups are people."""
    groups: Sequence[str | None] = [entry.group for entry in entries]
    are_people = True
    if pattern:
        groups = [entry.group or _matched(pattern, entry, root, remarks) for entry in entries]
        entries = list(itertools.compress(entries, groups))
        groups = list(filter(None, groups))
    elif pattern is None and not any(groups):
        found = find_groups([entry.name or entry.id for entry in entries], [entry.label for entry in entries])
        groups, are_people = found.names, found.are_people
        names = sorted(set(filter(None, groups)), key=natural_key)
        if names:
            remarks.notes.append(
                f"The clips' names give {len(names):,} groups, which are taken for"
                f" {'people' if are_people else 'source videos'}: {some(names, 10)}."
                " dataset.group sets another rule, or none if it is False."
            )
    are_people = are_people and any(groups)
    spellings = {_key(group): tidy(group) for group in sorted(set(filter(None, groups)), reverse=True)}
    grouped = []
    for entry, group in zip(entries, groups, strict=True):
        twin = entry.name if entry.has_twin else None
        grouped.append(replace(entry, group=spellings[_key(group)] if group else twin))
    return grouped, are_people


def split_by_group(entries: Sequence[Entry], test_groups: Sequence[str], root: Path) -> list[Entry]:
    """Put exactly these groups in the test split."""
    groups = {_key(entry.group): entry.group for entry in entries if entry.group}
    for name in test_groups:
        if _key(name) not in groups:
            advice = suggest(name, groups.values()) if groups else "Its clips have no groups."
            raise DataError(f"dataset.test_groups names {name!r}, which is not in {root}. {advice}")
    if any(entry.split for entry in entries):
        raise DataError(f"{root} gives its own splits, so remove dataset.test_groups.")
    held = {groups[_key(name)] for name in test_groups}
    return [replace(entry, split="test" if entry.group in held else "train") for entry in entries]


def _key(group: str) -> str:
    """Return one text for ``Subject 2``, ``subject_02`` and ``subject2``."""
    return re.sub(r"(?:(?<=\D) |(?<!\d))0*(?=\d)", "", fold_name(group))


def _matched(pattern: re.Pattern[str], entry: Entry, root: Path, remarks: Remarks) -> str | None:
    """Search a clip's name, and then the folders above it from the nearest, except its class's."""
    path = Path(os.path.relpath(entry.path, root) if entry.path else entry.id)
    for name in [path.stem, path.name, *reversed(path.parts[:-1])]:
        match = pattern.search(name) if name != entry.label else None
        if match and match[match.lastindex or 0]:
            return match[match.lastindex or 0]
    remarks.problems.append(f"{entry.place}: dataset.group ({pattern.pattern}) is not in its name.")
    return None
