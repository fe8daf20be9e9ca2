"""Find the clips that share a recording, so that none is on both sides of a split."""

import hashlib
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path

from actiontk import some
from actiontk.utils import is_visible
from actiontk_zoo.datasets.custom.entries import Entry, Remarks, tidy

_SAMPLE_BYTES = 4096


def group_entries(entries: Sequence[Entry], remarks: Remarks) -> list[str]:
    """Return each entry's group: all that share a given group, a recording, a file or a copy of one.

    Also report what is listed twice, or in two splits.
    """
    contents = _contents({path for entry in entries for path in entry.paths})
    by_content: dict[Hashable, list[Entry]] = defaultdict(list)
    keys: list[list[Hashable]] = []
    for entry in entries:
        files: list[Hashable] = [contents[path] for path in entry.paths]
        files = files or [entry.id]
        for file in files:
            by_content[file].append(entry)
        named = [("group", entry.group and tidy(entry.group).casefold()), ("recording", entry.recording)]
        keys.append([*files, *(key for key in named if key[1])])
    clashes = [clash for same in by_content.values() if len(same) > 1 for clash in _clashes(same)]
    remarks.problems.extend(dict.fromkeys(clashes))
    ambiguous = [
        same[0].id
        for same in by_content.values()
        if len({(entry.span, entry.label) for entry in same}) > len({entry.span for entry in same})
    ]
    if ambiguous and not clashes:
        remarks.notes.append(f"These clips have a copy with another label: {some(ambiguous)}.")

    members = defaultdict(list)
    for entry, root in zip(entries, roots := _components(keys), strict=True):
        members[root].append(entry)
    names = {root: min(entry.group or entry.id for entry in same) for root, same in members.items()}
    torn = [names[root] for root, same in members.items() if len({entry.split for entry in same}) > 1]
    if torn and not clashes:
        remarks.notes.append(
            f"The given splits divide a group or a recording ({some(torn)}), which may flatter the scores."
        )
    return [names[root] for root in roots]


def _clashes(same: Sequence[Entry]) -> Iterable[str]:
    """Yield the problems among the entries of one file and its copies."""
    furthest: dict[str | None, Entry] = {}
    listed: dict[Hashable, Entry] = {}
    for entry in sorted(same, key=lambda entry: entry.span):
        first = listed.setdefault(entry.id, entry)
        others = [o for split, o in furthest.items() if split != entry.split and o.span[1] > entry.span[0]]
        if others:
            other, verb = others[0], "is the same clip as" if others[0].span == entry.span else "overlaps"
            yield f"{entry.place} ({entry.split}) {verb} {other.place} ({other.split}). Keep it in one split."
        elif first is not entry:
            again = "again" if first.label == entry.label else f"as {entry.label}, not as {first.label}"
            yield f"{entry.place}: this lists the clip of {first.place} {again}."
        if entry.span[1] > furthest.setdefault(entry.split, entry).span[1]:
            furthest[entry.split] = entry


def _components(keys: Sequence[Sequence[Hashable]]) -> list[int]:
    """Return one number for all the items that shared keys join."""
    parents = list(range(len(keys)))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    first: dict[Hashable, int] = {}
    for item, own in enumerate(keys):
        for key in own:
            parents[root(item)] = root(first.setdefault(key, item))
    return [root(item) for item in range(len(keys))]


def _contents(paths: Iterable[Path]) -> dict[Path, Path]:
    """Map each file or folder of frames to one that stands for all with its content.

    Only those that still look alike get the next, dearer test, so few files are read whole.
    """
    alike = [sorted(paths, key=str)]
    contents = {path: path for path in alike[0]}
    tests: list[Callable[[Path], Hashable]] = [_size, _sample, _digest]
    for test in tests:
        buckets = defaultdict(list)
        for number, group in enumerate(alike):
            for path in group:
                try:
                    buckets[number, test(path)].append(path)
                except (OSError, IndexError):
                    continue  # Reading it will report the cause.
        alike = [group for (_, key), group in buckets.items() if len(group) > 1 and key]
    return contents | {path: group[0] for group in alike for path in group}


def _files(path: Path) -> list[Path]:
    return [path / name for name in sorted(filter(is_visible, os.listdir(path)))] if path.is_dir() else [path]


def _size(path: Path) -> int:
    status = path.stat()
    return (
        -len(list(filter(is_visible, os.listdir(path)))) if stat.S_ISDIR(status.st_mode) else status.st_size
    )


def _sample(path: Path) -> int:
    files = _files(path)
    with files[len(files) // 2].open("rb", buffering=0) as file:
        file.seek(file.seek(0, os.SEEK_END) // 2)
        return hash(file.read(_SAMPLE_BYTES))


def _digest(path: Path) -> bytes:
    digest = hashlib.blake2b()
    for item in filter(Path.is_file, _files(path)):
        with item.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.digest()
