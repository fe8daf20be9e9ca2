"""What the data sets for users' own clips share: options, classes, splits, and opening new files."""

import itertools
import os
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from actiontk import MAX_PEOPLE, ActionDataset, Clip, DataError, Layout, Record, Source, Splits, suggest
from actiontk.utils import at_least, fraction
from actiontk_zoo.datasets.common import blank_skeleton, blank_video
from actiontk_zoo.datasets.custom.entries import SPLIT_NAMES, Entry, Remarks, tidy
from actiontk_zoo.datasets.custom.labels import Names, number_labels, read_names
from actiontk_zoo.datasets.custom.leaks import group_entries
from actiontk_zoo.layouts import COCO17, PICTURE_LAYOUTS, LayoutOption, layout_from
from actiontk_zoo.readers.clip_files import open_clip, whole_recording
from actiontk_zoo.readers.pose_segment import PoseSegment
from actiontk_zoo.readers.poses import PoseFile

_GLANCE = 200  # Entries from which the kinds of clip are learnt.
_VOTERS = 3  # Files from which the layout is learnt, so that one odd file is blamed, and not all the others.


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
        group: str | None = None,
    ) -> None:
        at_least(1, people=people)
        fraction(test_share=test_share)
        if people > MAX_PEOPLE:
            raise ValueError(f"people must be at most {MAX_PEOPLE}, not {people}")
        self.root = Path(root).expanduser()
        self.layout, self.people, self.coordinates = layout_from(layout), people, coordinates
        self.classes, self.first_label, self.test_share, self.seed = classes, first_label, test_share, seed
        names = [test_groups] if isinstance(test_groups, str) else test_groups
        self.test_groups = {tidy(str(name)).casefold() for name in names}
        try:
            self.group = None if group is None else re.compile(group)
        except re.error as error:
            raise ValueError(f"group is not a regular expression: {error}") from error

    @abstractmethod
    def entries(self, remarks: Remarks) -> Iterator[Entry]:
        """Yield the clips, and remark on whatever is not one."""

    def examples(self) -> Sequence[Clip]:
        """Return a blank clip of each kind in the data; without data, of each kind that it could have."""
        entries = list(itertools.islice(self.entries(Remarks()), _GLANCE)) if self.root.exists() else []
        kinds = {kind for entry in entries for kind in entry.sources} or self.kinds
        clips: list[Clip] = []
        if "skeleton" in kinds:
            layout, coordinates = self._skeleton_form(entries)
            clips.append(blank_skeleton(layout, self.people, coordinates))
        return [*clips, blank_video(240, 320)] if "video" in kinds else clips

    def splits(self, kinds: Collection[str]) -> Splits:
        """List the clips, and report all their problems together."""
        if not self.root.exists():
            raise DataError(
                f"{type(self).__name__} found nothing at {self.root}. Pass the clips as --data-root."
            )
        remarks = Remarks()
        entries = list(self.entries(remarks))
        if self.test_share == 1:
            entries = [replace(entry, split=None) for entry in entries]
        else:
            entries = list(self._grouped(entries, remarks))
            entries = self._split_by_group(entries) if self.test_groups else entries
        if not entries and not remarks.problems:
            remarks.problems.append(f"{self.root} has no clips. {' '.join(remarks.notes)}".strip())
        layout = self._skeleton_form(entries)[0] if "skeleton" in kinds else None
        classes, labels = number_labels(entries, self._names(), self.first_label, remarks)
        given = any(entry.split for entry in entries)
        parts: dict[str, list[Record]] = {"train": [], "val": [], "test": []}
        for entry, group in zip(entries, group_entries(entries, remarks), strict=True):
            if lacking := sorted(set(kinds) - entry.sources.keys()):
                remarks.problems.append(f"{entry.place}: this clip has no {' and no '.join(lacking)}.")
            elif given and not entry.split:
                remarks.problems.append(f"{entry.place}: this clip has no split, though others have.")
            elif entry.label in labels:
                sources = {kind: self._configured(entry.sources[kind], layout) for kind in kinds}
                parts[entry.split or "train"].append(Record(entry.id, labels[entry.label], sources, group))
        splits = replace(self._with_test_split(classes, parts, remarks), notes=remarks.notes)
        splits.refuse(remarks.problems)
        return splits

    def open_file(self, path: Path, layout: Layout | None) -> tuple[str, Source] | None:
        """Recognise videos, folders of frames and skeleton files, and read them as in training."""
        return open_clip(path, layout or self.layout, self.people, self.coordinates)

    def beside(self, name: str) -> Path:
        """Find a file that an option names: in or beside ``root``, or else in the current folder."""
        path = Path(name).expanduser()
        near = (self.root if self.root.is_dir() else self.root.parent) / path
        return path if path.exists() and not near.exists() else near

    def _names(self) -> Names | None:
        return read_names(self.beside(self.classes)) if isinstance(self.classes, str) else self.classes

    def _grouped(self, entries: Sequence[Entry], remarks: Remarks) -> Iterator[Entry]:
        for entry in entries:
            if not self.group or entry.group:
                yield entry
            elif match := self._find_group(self.group, entry):
                yield replace(entry, group=match[match.lastindex or 0])
            else:
                remarks.problems.append(
                    f"{entry.place}: dataset.group ({self.group.pattern}) is not in its name."
                )

    def _find_group(self, pattern: re.Pattern[str], entry: Entry) -> re.Match[str] | None:
        """Search a clip's name, and then the folders above it from the nearest, except its class's."""
        path = Path(os.path.relpath(entry.paths[0], self.root))
        for name in [path.stem, path.name, *reversed(path.parts[:-1])]:
            if name != entry.label and (match := pattern.search(name)):
                return match
        return None

    def _split_by_group(self, entries: Sequence[Entry]) -> list[Entry]:
        groups = [tidy(entry.group or "").casefold() for entry in entries]
        for name in sorted(self.test_groups - set(groups)):
            advice = suggest(name, filter(None, groups)) if any(groups) else "Its clips have no groups."
            raise DataError(f"dataset.test_groups names {name!r}, which is not in {self.root}. {advice}")
        if any(entry.split for entry in entries):
            raise DataError(f"{self.root} gives its own splits, so remove dataset.test_groups.")
        return [
            replace(entry, split="test" if group in self.test_groups else "train")
            for entry, group in zip(entries, groups, strict=True)
        ]

    def _with_test_split(
        self, classes: Sequence[str], parts: Mapping[str, list[Record]], remarks: Remarks
    ) -> Splits:
        splits = Splits(classes, parts["train"], parts["val"], parts["test"])
        if splits.val and not splits.test:
            remarks.notes.append("There is no test split, so val is used as the test split.")
            splits = replace(splits, val=(), test=splits.val)
        elif splits.train and not splits.test:
            if self.test_share == 1:
                return Splits(classes, test=splits.train)
            train, test = splits.divide_training(self.test_share, self.seed)
            splits = Splits(classes, train=train, test=test)
            remarks.notes.append(
                f"No test split is given, so about {self.test_share:.0%} of each class is held out"
                f" (dataset.seed={self.seed}), with each group and each recording on one side."
            )
            if not test and not remarks.problems:
                remarks.problems.append(
                    f"{self.root} cannot be split: no class has clips of two groups or recordings that are"
                    " not copies of each other. Add clips, or give the splits."
                )
        if len(classes) > 1 and all(
            len(words := name.lower().split()) > 1 and words[-1] in SPLIT_NAMES for name in classes
        ):
            remarks.problems.append(
                f"Every label of {self.root} ends in a split's name, as in {classes[0]!r}. Give the splits a"
                " column of their own, under a header such as video,label,split."
            )
        if splits.train and len(classes) < 2 and not remarks.problems:
            remarks.problems.append(f"{self.root} has only the class {classes[0]}, and training needs two.")
        return splits

    def _configured(self, source: Source, layout: Layout | None) -> Source:
        if isinstance(source, PoseSegment):
            return replace(source, file=self._with_options(source.file, layout))
        return self._with_options(source, layout) if isinstance(source, PoseFile) else source

    def _with_options(self, file: PoseFile, layout: Layout | None) -> PoseFile:
        return replace(file, layout=layout, people=self.people, coordinates=self.coordinates)

    def _skeleton_form(self, entries: Sequence[Entry]) -> tuple[Layout, int]:
        """Return the layout and the number of coordinates that the first usable files have."""
        sources = (entry.sources.get("skeleton") for entry in entries)
        files = (source.file if isinstance(source, PoseSegment) else source for source in sources)
        forms: list[tuple[Layout, int]] = []
        refusals = []
        for file in dict.fromkeys(files):
            recording = None
            if isinstance(file, PoseFile):
                with suppress(DataError):  # It is reported with the other files that cannot be read.
                    recording = whole_recording(file := self._with_options(file, self.layout))
                if recording and recording.tracks:
                    try:
                        forms.append((file.layout_of(recording), recording.tracks[0].poses.shape[-1]))
                    except DataError as error:
                        refusals.append(error)
            if len(forms) + len(refusals) == _VOTERS:
                break
        if len(refusals) > len(forms) and not self.layout:
            raise refusals[0]
        layout = self.layout or COCO17
        typical = layout, self.coordinates or (2 if layout in PICTURE_LAYOUTS else 3)
        return Counter(forms).most_common(1)[0][0] if forms else typical
