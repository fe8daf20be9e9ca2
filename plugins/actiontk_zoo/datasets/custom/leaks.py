"""Find footage that is listed twice: in two splits, or under two labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from actiontk.utils import some
from actiontk_zoo.datasets.custom.entries import Entry, Remarks
from actiontk_zoo.datasets.custom.labels import label_key

_ROUNDING = 0.05  # Seconds by which typed times may overlap: about a frame.


def without_clashes(entries: Sequence[Entry], remarks: Remarks, groups_are_people: bool) -> list[Entry]:
    """Make a problem of each entry that clashes with another. Note the people that given splits divide.

    Other groups are guessed, and err towards joining clips, so they are no evidence against a given split.
    """
    by_footage: dict[str, list[Entry]] = defaultdict(list)
    splits: dict[str, set[str | None]] = defaultdict(set)
    for entry in entries:
        for footage in _footage(entry):
            by_footage[footage].append(entry)
        if entry.group and groups_are_people:
            splits[entry.group].add(entry.split)
    repeated = [same for same in by_footage.values() if len(same) > 1]
    clashes = {id(entry): problem for same in repeated for entry, problem in _clashes(same)}
    if clashes:
        remarks.problems.extend(clashes.values())
        return [entry for entry in entries if id(entry) not in clashes]
    relabelled = [
        same[0].id
        for same in repeated
        if len({(entry.span, label_key(entry.label)) for entry in same}) > len({entry.span for entry in same})
    ]
    if relabelled:
        remarks.notes.append(f"These clips have a copy with another label: {some(relabelled)}.")
    divided = [group for group, own in splits.items() if len(own) > 1]
    divided += [same[0].name or same[0].id for same in repeated if len({entry.split for entry in same}) > 1]
    if divided:
        remarks.notes.append(
            f"The given splits divide a group or a recording ({some(divided)}), which may flatter the scores."
        )
    return list(entries)


def _footage(entry: Entry) -> list[str]:
    """Identify each of an entry's whole files by its content. Empty files are not copies of each other."""
    try:
        if entry.path is not None and not (entry.path.is_file() and entry.path.stat().st_size == 0):
            return [file.identity() for file in (entry.recording or entry.sources).values()]
    except OSError:
        pass  # It is reported with the other files that cannot be read.
    return [entry.id]


def _clashes(same: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    """Yield those of the entries of one file and its copies that clash with an earlier one, and how."""
    listed: dict[str, Entry] = {}
    longest: dict[str | None, Entry] = {}  # In each split, the sound entry so far that ends last.
    for entry in sorted(same, key=lambda entry: entry.span):
        unfinished = [other for other in longest.values() if other.span.end > entry.span.start]
        problem = _clash(entry, listed.setdefault(entry.id, entry), unfinished)
        if problem:
            yield entry, problem
        elif entry.span.end > longest.setdefault(entry.split, entry).span.end:
            longest[entry.split] = entry


def _clash(entry: Entry, first: Entry, overlapping: Sequence[Entry]) -> str | None:
    for other in overlapping:
        if other.split != entry.split:
            verb = "is the same clip as" if other.span == entry.span else "overlaps"
            return (
                f"{entry.place} ({entry.split}) {verb} {other.place} ({other.split}). Keep it in one split."
            )
    if first is not entry:
        again = "again" if first.label == entry.label else f"as {entry.label}, not as {first.label}"
        return f"{entry.place}: this lists the clip of {first.place} {again}."
    for other in overlapping:
        if _contradicts(other, entry):
            rows = f"{entry.place} ({entry.label}) overlaps {other.place} ({other.label})"
            return f"{rows}, and a moment has one label."
    return None


def _contradicts(earlier: Entry, later: Entry) -> bool:
    """Tell whether two segments of one file give a moment two labels."""
    overlap = min(earlier.span.end, later.span.end) - later.span.start
    return (
        earlier.path == later.path
        and overlap > _ROUNDING
        and label_key(earlier.label) != label_key(later.label)
    )
