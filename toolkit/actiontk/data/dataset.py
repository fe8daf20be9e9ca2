"""What a data set is: labelled records, divided into splits."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from actiontk.data.clips import Clip
from actiontk.data.layouts import Layout
from actiontk.data.sources import VIDEO_SUFFIXES, Source, VideoFile
from actiontk.errors import ConfigError, DataError, some


@dataclass(frozen=True)
class Record:
    """One labelled action, with a source for each kind of clip.

    ``group`` names the person or recording, which a held-out split keeps on one side.
    """

    id: str
    label: int
    sources: Mapping[str, Source]
    group: str | None = None


@dataclass(frozen=True)
class Splits:
    """A data set's records. ``notes`` tell the user what was left out or looks unusual."""

    classes: Sequence[str]
    train: Sequence[Record] = ()
    val: Sequence[Record] = ()
    test: Sequence[Record] = ()
    notes: Sequence[str] = field(default=(), kw_only=True)

    def check(self, name: str) -> None:
        """Refuse records that would make a result wrong."""
        records = [*self.train, *self.val, *self.test]
        if repeated := [key for key, count in Counter(record.id for record in records).items() if count > 1]:
            raise DataError(f"{name} lists clips twice, or in two splits: {some(repeated)}.")
        if wrong := [record.id for record in records if not 0 <= record.label < len(self.classes)]:
            raise DataError(f"{name} has {len(self.classes)} classes, but other labels for {some(wrong)}.")
        if len(set(self.classes)) < len(self.classes):
            raise DataError(f"{name} gives two classes the same name.")

    def hold_out(self, share: float) -> "Splits":
        """Move about ``share`` of the training clips to validation.

        A group moves whole, each class gives its share as far as the groups allow, and every class keeps
        a training clip. No run's seed has a say, so that the runs of one data set can be compared and fused.
        """
        if self.val:
            raise ConfigError("Remove dataset.validation: this data set has a validation split of its own.")
        if not (held := _held_out(self.train, share)):
            raise DataError(
                "Validation needs a class with two training clips, of different people or groups."
            )
        return replace(
            self,
            train=[record for record in self.train if record.id not in held],
            val=[record for record in self.train if record.id in held],
        )


def _held_out(records: Sequence[Record], share: float) -> set[str]:
    groups = defaultdict(list)
    for record in sorted(records, key=lambda record: record.id):
        groups[record.group, record.id if record.group is None else None].append(record)
    strata = defaultdict(list)  # The groups of each class; and as -1, those that span several.
    for group in groups.values():
        labels = {record.label for record in group}
        strata[labels.pop() if len(labels) == 1 else -1].append(group)
    left, held = Counter(record.label for record in records), set[str]()

    def take(group: list[Record]) -> bool:
        counts = Counter(record.label for record in group)
        if spare := all(left[label] > count for label, count in counts.items()):
            left.subtract(counts)
            held.update(record.id for record in group)
        return spare

    rng = np.random.default_rng(0)
    for _, stratum in sorted(strata.items()):
        shuffled = [stratum[index] for index in rng.permutation(len(stratum))]
        wanted, taken = share * sum(map(len, stratum)), 0
        for group in shuffled:
            if taken + len(group) / 2 <= wanted and take(group):
                taken += len(group)
        if not taken:  # Every group is far above the share, so the smallest goes.
            any(take(group) for group in sorted(shuffled, key=len))
    return held


class ActionDataset(ABC):
    """A collection of labelled clips. The constructor takes options, and touches no file."""

    @abstractmethod
    def examples(self) -> Sequence[Clip]:
        """Return a blank clip of typical size for each kind on offer, to check a config without data."""

    @abstractmethod
    def splits(self, kinds: Collection[str]) -> Splits:
        """List the records, each with a source for every one of ``kinds``."""

    @classmethod
    def options_for(cls, path: Path) -> dict[str, Any] | None:
        """Return the options with which this data set reads a folder or file given in place of a config.

        None means that it does not read such a path.
        """
        return None

    def open_file(self, path: Path, layout: Layout | None) -> tuple[str, Source] | None:
        """Recognise a file, or a folder of frames, that a model trained on this data set is to label.

        Returns the clip's name, which pairs the files of one recording, and its source; or None if ``path``
        is not a clip. ``layout`` is the model's. By default only video files are recognised.
        """
        return (path.stem, VideoFile(path)) if path.suffix.lower() in VIDEO_SUFFIXES else None
