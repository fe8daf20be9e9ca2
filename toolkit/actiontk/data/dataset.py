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

        Whole groups move if there are any; otherwise each class gives its share. The choice does not
        depend on a run's seed, so that the runs of one data set can be compared and fused.
        """
        if self.val:
            raise ConfigError("Remove dataset.validation: this data set has a validation split of its own.")
        rng = np.random.default_rng(0)
        grouped = all(record.group is not None for record in self.train)
        units = {record.id: str(record.group) if grouped else record.id for record in self.train}
        strata = defaultdict(set)
        for record in self.train:
            strata[0 if grouped else record.label].add(units[record.id])
        held: set[str] = set()
        for _, members in sorted(strata.items()):
            count = min(max(1, round(share * len(members))), len(members) - 1)
            held.update(rng.permutation(sorted(members))[:count].tolist())
        if not held:
            raise DataError("Validation needs two people or groups in training, or two clips of one class.")
        return replace(
            self,
            train=[record for record in self.train if units[record.id] not in held],
            val=[record for record in self.train if units[record.id] in held],
        )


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
