"""From labels as users write them, names or numbers, to classes."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from actiontk import DataError
from actiontk.utils import fold_name, some, suggest
from actiontk_zoo.datasets.common import read_text
from actiontk_zoo.datasets.custom.entries import Entry, Remarks, tidy
from actiontk_zoo.datasets.custom.table import check_size, parse_json

Key = int | str
Names = Sequence[str] | Mapping[int, str]
_NUMBER = re.compile(r"(-?\d{1,18})(?:[.,]0+)?")  # A spreadsheet may save 3 as 3.0.
_NUMBERED_NAME = re.compile(r'"?(\d{1,18})"?[\s,;:|]+"?(.+?)"?')
_SUGGESTIONS = 20  # Finding the nearest class is slow.


def read_names(path: Path) -> Names:
    """Read a class on each line, all or none after its number, or JSON that gives each name its number."""
    check_size(path)
    text = read_text(path)
    if path.suffix.lower() == ".json":
        numbers = parse_json(path, text)
        if not isinstance(numbers, dict):
            raise DataError(f'{path} does not give classes their numbers, as in {{"wave": 0, "jump": 1}}.')
        text = "\n".join(f"{number} {tidy(name)}" for name, number in numbers.items())
    lines = [line.strip(" \t,;") for line in text.split("\n") if line.strip(" \t,;")]
    matches = [_NUMBERED_NAME.fullmatch(line) for line in lines]
    numbered = {int(match[1]): match[2] for match in matches if match}
    # Lines above numbered names are a title or a header.
    has_numbers = len(numbered) > len(lines) / 2 and all(matches[-len(numbered) :])
    return (
        dict(sorted(numbered.items())) if has_numbers and len(numbered) == sum(map(bool, matches)) else lines
    )


def label_key(label: str) -> Key:
    """Return what the spellings of a label share. Something-Something's lists add square brackets."""
    match = _NUMBER.fullmatch(tidy(label))
    return int(match[1]) if match else fold_name(tidy(label).replace("[", "").replace("]", ""))


def number_labels(
    entries: Sequence[Entry], names: Names | None, first_label: int | None, remarks: Remarks
) -> tuple[list[str], dict[str, int]]:
    """Return the classes, and the class of each label that has one."""
    counts = Counter(entry.label for entry in entries)
    keys = {label: label_key(label) for label in counts}
    faults = dict.fromkeys(_combined(keys), "names several classes, and a clip has one label")
    if names is None:
        sound = Counter({label: count for label, count in counts.items() if label not in faults})
        classes, numbers = _found_classes(sound, remarks)
    else:
        classes, numbers = _given_classes(names, set(keys.values()), first_label, remarks)
    found = {label: numbers[key] for label, key in keys.items() if key in numbers}
    for label in counts:
        if label not in found and label not in faults:
            named = isinstance(keys[label], str) and len(faults) < _SUGGESTIONS
            faults[label] = f"is not one of the classes. {suggest(label, classes) if named else ''}".rstrip(
                ". "
            )
    for entry in entries:
        if entry.label not in found:
            ending = "" if faults[entry.label].endswith("?") else "."
            remarks.problems.append(f"{entry.place}: the label {entry.label} {faults[entry.label]}{ending}")
    return classes, found


def _combined(keys: Mapping[str, Key]) -> list[str]:
    """Return the labels that are only other labels, joined."""
    known = set(keys.values())
    parts = {label: re.split(r"[,;|+]", label) for label, key in keys.items() if isinstance(key, str)}
    return [label for label, own in parts.items() if len(own) > 1 and known.issuperset(map(label_key, own))]


def _found_classes(counts: Counter[str], remarks: Remarks) -> tuple[list[str], dict[Key, int]]:
    """Name each class by its commonest spelling, and number the classes in the order of their names."""
    spellings: dict[Key, list[str]] = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        key = label_key(label)
        if isinstance(key, str) or key >= 0:  # MMAction2 marks a clip without a label as -1.
            spellings[key].append(tidy(label))
    merged = [" = ".join(same) for same in spellings.values() if len(set(same)) > 1]
    if merged:
        remarks.notes.append(f"These labels are taken as one class each: {some(merged)}.")
    names = {
        key: _NUMBER.sub(r"\1", same[0]) if isinstance(key, int) else same[0]
        for key, same in spellings.items()
    }
    order = sorted(names, key=lambda key: _natural_order(names[key].casefold()))
    return [names[key] for key in order], {key: number for number, key in enumerate(order)}


def _given_classes(
    names: Names, used: set[Key], first_label: int | None, remarks: Remarks
) -> tuple[list[str], dict[Key, int]]:
    classes = list(names.values() if isinstance(names, Mapping) else names)
    numbers = {label_key(name): number for number, name in enumerate(classes)}
    counts = Counter(map(label_key, classes))
    repeated = [name for name in classes if counts[label_key(name)] > 1]
    for name in repeated:
        if label_key(name) in used:
            raise DataError(f"dataset.classes has {name!r} twice, so that label could be either. Rename one.")
    labels: Sequence[int] = list(names) if isinstance(names, Mapping) else range(len(classes))
    numbered = {key for key in used if isinstance(key, int) and key >= 0} - numbers.keys()
    if numbered and not isinstance(names, Mapping):
        first = _first(numbered, len(classes), first_label)
        labels = range(first, first + len(classes))
    if numbered:
        numbers |= {label: number for number, label in enumerate(labels)}
    if repeated:
        remarks.notes.append(
            f"dataset.classes repeats {some(list(dict.fromkeys(repeated)))}. Each stays a class of its own,"
            " with its number added to its name."
        )
    classes = [
        f"{name} ({label})" if name in repeated else name for name, label in zip(classes, labels, strict=True)
    ]
    return classes, numbers


def _natural_order(name: str) -> tuple[list[Key], str]:
    parts = re.split(r"(\d{1,18})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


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
