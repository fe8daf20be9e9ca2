"""From labels as users write them, names or numbers, to classes."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from actiontk import DataError, some, suggest
from actiontk_zoo.datasets.common import read_lines
from actiontk_zoo.datasets.custom.entries import Entry, Remarks, tidy

Key = int | str
Names = Sequence[str] | Mapping[int, str]
_NUMBER = re.compile(r"(-?\d{1,18})(?:[.,]0+)?")  # A spreadsheet may save 3 as 3.0.
_NUMBERED_NAME = re.compile(r"(\d{1,18})[\s,;:]+(.+)")


def read_names(path: Path) -> Names:
    """Read a file with a class on each line, all or none of them after its number."""
    lines = [line for _, line in read_lines(path)]
    numbered = {int(match[1]): match[2] for match in map(_NUMBERED_NAME.fullmatch, lines) if match}
    return dict(sorted(numbered.items())) if len(numbered) == len(lines) else lines


def number_labels(
    entries: Sequence[Entry], names: Names | None, first_label: int | None, remarks: Remarks
) -> tuple[list[str], dict[str, int]]:
    """Return the classes, and the class of each label that has one. Letter case and spacing do not count."""
    counts = Counter(entry.label for entry in entries)
    keys = {label: _key(label) for label in counts}
    if names is None:
        spellings = defaultdict(list)
        for label in sorted(counts, key=lambda label: (-counts[label], label)):
            if not _is_negative(keys[label]):
                spellings[keys[label]].append(tidy(label))
        named = {key: spellings[key][0] for key in sorted(spellings, key=_natural_order)}
        classes = [_NUMBER.sub(r"\1", name) if isinstance(key, int) else name for key, name in named.items()]
        numbers = {key: number for number, key in enumerate(named)}
        if merged := [" = ".join(same) for same in spellings.values() if len(set(same)) > 1]:
            remarks.notes.append(f"These labels are taken as one class each: {some(merged)}.")
    else:
        classes = list(names.values() if isinstance(names, Mapping) else names)
        numbers = {_key(name): number for number, name in enumerate(classes)}
        if used := {key for key in keys.values() if isinstance(key, int) and key >= 0} - numbers.keys():
            first = 0 if isinstance(names, Mapping) else _first(used, len(classes), first_label)
            order = names if isinstance(names, Mapping) else range(first, first + len(classes))
            numbers |= {key: number for number, key in enumerate(order)}
    found = {label: numbers[key] for label, key in keys.items() if key in numbers}
    for entry in entries:
        if entry.label not in found:
            advice = f" {suggest(entry.label, classes)}" if isinstance(keys[entry.label], str) else ""
            remarks.problems.append(
                f"{entry.place}: the label {entry.label} is not one of the classes.{advice}"
            )
    return classes, found


def _key(label: str) -> Key:
    match = _NUMBER.fullmatch(text := tidy(label))
    return int(match[1]) if match else text.casefold()


def _is_negative(key: Key) -> bool:
    """MMAction2 marks a clip without a label as -1."""
    return isinstance(key, int) and key < 0


def _natural_order(key: Key) -> tuple[list[Key], str]:
    parts = re.split(r"(\d{1,18})", str(key))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(key)


def _first(used: set[int], classes: int, given: int | None) -> int:
    """Tell whether the labels count from 0 or from 1."""
    if given is not None:
        return given
    if 0 in used or max(used) >= classes:
        return int(0 not in used)
    raise DataError(
        f"The labels {min(used)} to {max(used)} could count the {classes} classes from 0 or from 1."
        " Set dataset.first_label to 0 or 1."
    )
