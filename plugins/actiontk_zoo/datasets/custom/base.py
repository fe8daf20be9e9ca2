"""What the data sets for users' own clips share: their options, and the way from entries to splits."""

import itertools
import math
import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from actiontk import MAX_PEOPLE, ActionDataset, Clip, DataError, ReadOptions, Record, Source, Splits
from actiontk.utils import at_least, fraction, settle_options
from actiontk_zoo.datasets.common import blank_skeleton, blank_video
from actiontk_zoo.datasets.custom.entries import Entry, Remarks
from actiontk_zoo.datasets.custom.groups import assign_groups, split_by_group
from actiontk_zoo.datasets.custom.labels import Names, number_labels, read_names
from actiontk_zoo.datasets.custom.leaks import without_clashes
from actiontk_zoo.datasets.custom.segments import with_times
from actiontk_zoo.datasets.custom.words import split_named
from actiontk_zoo.layouts import LayoutOption, layout_from

_GLANCE = 200  # So many entries tell the kinds of clip, and how skeletons are read.


class OwnDataset(ActionDataset):
    """A user's clips. A subclass lists them, and nothing is written beside them."""

    kinds: Sequence[str] = ("skeleton", "video")

    def __init__(
        self,
        root: str = "data/clips",
        layout: LayoutOption = None,
        people: int = 2,
        coordinates: Literal[2, 3] | None = None,
        classes: str | Sequence[str] | None = None,
        first_label: Literal[0, 1] | None = None,
        test_share: float = 0.2,
        test_groups: str | Sequence[str | int] = (),
        seed: int = 0,
        group: str | Literal[False] | None = None,
        fps: float | None = None,
    ) -> None:
        at_least(1, people=people)
        fraction(test_share=test_share)
        if people > MAX_PEOPLE:
            raise ValueError(f"people must be at most {MAX_PEOPLE}, not {people}")
        if fps is not None and not 0 < fps < math.inf:
            raise ValueError(f"fps must be above 0, not {fps}")
        self.root, self.fps = Path(root).expanduser(), fps
        self.options = ReadOptions(layout_from(layout), people, coordinates, fps=fps)
        self.classes, self.first_label, self.test_share, self.seed = classes, first_label, test_share, seed
        self.test_groups = [test_groups] if isinstance(test_groups, str) else list(map(str, test_groups))
        try:
            self.group = re.compile(group) if isinstance(group, str) else group
        except re.error as error:
            raise ValueError(f"group is not a regular expression: {error}") from error

    @abstractmethod
    def entries(self, remarks: Remarks) -> Iterator[Entry]:
        """Yield the clips, and remark on whatever is not one."""

    def examples(self) -> Sequence[Clip]:
        """Return a blank clip of each kind in the data; without data, of each kind that it could have."""
        entries = self._first_entries()
        kinds = {kind for entry in entries for kind in entry.sources} or self.kinds
        clips: list[Clip] = []
        if "skeleton" in kinds:
            options = self._settled(entries)
            assert options.layout is not None and options.coordinates is not None
            clips.append(blank_skeleton(options.layout, options.people, options.coordinates))
        if "video" in kinds:
            clips.append(blank_video(240, 320))
        for kind in sorted(set(kinds) - {"skeleton", "video"}):  # A plugin's kind has no blank clip.
            clips.append(_first_clip([entry.sources[kind] for entry in entries if kind in entry.sources]))
        return clips

    def read_options(self) -> ReadOptions:
        """Return the options, with the skeletons' layout and coordinates as the data has them."""
        entries = self._first_entries()
        return (
            self._settled(entries) if any("skeleton" in entry.sources for entry in entries) else self.options
        )

    def splits(self, kinds: Collection[str]) -> Splits:
        """List the clips, and report all their problems together."""
        if not self.root.exists():
            raise DataError(
                f"{type(self).__name__} found nothing at {self.root}. Pass the clips as --data-root."
            )
        remarks = Remarks()
        entries = list(self.entries(remarks))
        if not entries and not remarks.problems:
            raise DataError(f"{self.root} has no clips. {' '.join(remarks.notes)}".strip())
        options = self._settled(entries) if "skeleton" in kinds else self.options
        if self.test_share == 1:
            entries = [replace(entry, split=None) for entry in entries]
        # New clips, which are all for testing, may be named otherwise.
        pattern = None if self.test_share == 1 and self.group else self.group
        entries, are_people = assign_groups(entries, pattern, self.root, remarks)
        if self.test_groups and self.test_share < 1:
            entries = split_by_group(entries, self.test_groups, self.root)
        classes, labels = number_labels(entries, self.class_names(), self.first_label, remarks)
        entries = without_clashes(entries, remarks, are_people)
        given = any(entry.split for entry in entries)
        parts: dict[str, list[Record]] = {"train": [], "val": [], "test": []}
        for entry in with_times(entries, self.fps, remarks):
            lacking = sorted(set(kinds) - entry.sources.keys())
            if lacking:
                remarks.problems.append(f"{entry.place}: this clip has no {' and no '.join(lacking)}.")
            elif given and not entry.split:
                remarks.problems.append(f"{entry.place}: this clip has no split, though others have.")
            elif entry.label in labels:
                parts[entry.split or "train"].append(_record(entry, labels[entry.label], options))
        splits = Splits(classes, parts["train"], parts["val"], parts["test"], groups_are_people=are_people)
        self._check_classes(splits, remarks)
        splits = self._with_test_split(splits, remarks)
        splits = replace(splits, notes=list(dict.fromkeys(remarks.notes)))
        splits.refuse(remarks.problems)
        return splits

    def beside(self, name: str) -> Path:
        """Find a file that an option names: in or beside ``root``, or else in the current folder."""
        path = Path(name).expanduser()
        near = (self.root if self.root.is_dir() else self.root.parent) / path
        return path if path.exists() and not near.exists() else near

    def class_names(self) -> Names | None:
        """Return the names that ``classes`` gives, reading them if it is a file."""
        return read_names(self.beside(self.classes)) if isinstance(self.classes, str) else self.classes

    def _first_entries(self) -> list[Entry]:
        return list(itertools.islice(self.entries(Remarks()), _GLANCE)) if self.root.exists() else []

    def _settled(self, entries: Sequence[Entry]) -> ReadOptions:
        files = (entry.recording or entry.sources for entry in entries[:_GLANCE])
        return settle_options(self.options, [own["skeleton"] for own in files if "skeleton" in own])

    def _with_test_split(self, splits: Splits, remarks: Remarks) -> Splits:
        if splits.test:
            return splits
        if splits.val:
            remarks.notes.append("There is no test split, so val is used as the test split.")
            return replace(splits, val=(), test=splits.val)
        if self.test_share == 1 or not splits.train:
            return replace(splits, train=(), test=splits.train)
        splits = splits.with_test_split(self.test_share, self.seed)
        if not splits.test and not remarks.problems:
            raise DataError(
                f"{self.root} cannot be split: no class has clips of two groups or recordings that are"
                " not copies of each other. Add clips or recordings, or give the splits."
                + "".join(f" {note}" for note in remarks.notes if "dataset.group" in note)
            )
        return splits

    def _check_classes(self, splits: Splits, remarks: Remarks) -> None:
        classes = splits.classes
        if len(classes) > 1 and all(" " in name and split_named(name.split()[-1]) for name in classes):
            raise DataError(
                f"Every label of {self.root} ends in a split's name, as in {classes[0]!r}. Give the splits a"
                " column of their own, under a header such as video,label,split."
            )
        if splits.train and self.test_share < 1 and len(classes) < 2 and not remarks.problems:
            raise DataError(f"{self.root} has only the class {classes[0]}, and training needs two.")


def _first_clip(sources: Sequence[Source]) -> Clip:
    """Read the first sound clip. The others' faults are reported when all are read."""
    for source in sources[:-1]:
        with suppress(DataError):
            return source.read()
    return sources[-1].read()


def _record(entry: Entry, label: int, options: ReadOptions) -> Record:
    def configured(files: Mapping[str, Source]) -> dict[str, Source]:
        return {kind: options.apply(source) for kind, source in files.items()}

    record = Record(entry.id, label, configured(entry.sources), entry.group)
    if not entry.recording:
        return record
    span = None if entry.span.in_frames else (entry.span.start, entry.span.end)
    return replace(record, span=span, recording=configured(entry.recording))
