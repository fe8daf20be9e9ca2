"""What a data set is: labelled records, divided into splits."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from actiontk.data.clips import Clip, Skeleton
from actiontk.data.identity import Identity, link_records
from actiontk.data.problems import summarise
from actiontk.data.read_options import ReadOptions
from actiontk.data.sources import Source
from actiontk.data.splitting import draw_test_groups, nearest_share
from actiontk.errors import ConfigError, DataError, some

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Record:
    """One labelled action, with a source for each kind of clip.

    Attributes:
        id: A name that is unique in the data set. Streams are fused by it.
        label: The number of its class.
        sources: The clip, by kind.
        group: The person or the source video, which a held-out split keeps on one side. None if unknown.
        span: For a segment of a longer recording, its start and end in seconds. The end may be infinite.
        recording: For a segment, the whole recording, by kind.
    """

    id: str
    label: int
    sources: Mapping[str, Source]
    group: str | None = None
    span: tuple[float, float] | None = field(default=None, kw_only=True)
    recording: Mapping[str, Source] | None = field(default=None, kw_only=True)
    # By kind, once ``identity.identify`` has found them.
    identities: dict[str, Identity] = field(default_factory=dict, init=False, repr=False, compare=False)


def has_recordings(records: Sequence[Record]) -> bool:
    """Tell whether some records are segments of longer recordings."""
    return any(record.span and record.recording for record in records)


@dataclass(frozen=True)
class Splits:
    """A data set's records.

    Attributes:
        notes: What was left out or looks unusual.
        groups_are_people: False if one person may be in several groups, as with source videos. Then, as
            when records have no group, the result says that test people may have been seen in training.
        test_draw: The share and the seed with which ``with_test_split`` drew the test split, if it did.
        val_draw: The same for ``hold_out`` and the validation split.
    """

    classes: Sequence[str]
    train: Sequence[Record] = ()
    val: Sequence[Record] = ()
    test: Sequence[Record] = ()
    notes: Sequence[str] = field(default=(), kw_only=True)
    groups_are_people: bool = field(default=True, kw_only=True)
    test_draw: tuple[float, int] | None = field(default=None, kw_only=True)
    val_draw: tuple[float, int] | None = field(default=None, kw_only=True)

    @property
    def records(self) -> list[Record]:
        """The records of all three splits."""
        return [*self.train, *self.val, *self.test]

    def untrained_classes(self) -> list[str]:
        """Name the classes that have no training clip."""
        present = {record.label for record in self.train}
        return [str(name) for label, name in enumerate(self.classes) if label not in present]

    def check(self, name: str) -> None:
        """Refuse records that would make a result wrong."""
        records = self.records
        if repeated := [key for key, count in Counter(record.id for record in records).items() if count > 1]:
            raise DataError(f"{name} lists clips twice, or in two splits: {some(repeated)}.")
        if wrong := [record.id for record in records if not 0 <= record.label < len(self.classes)]:
            raise DataError(f"{name} has {len(self.classes)} classes, but other labels for {some(wrong)}.")
        if len(set(self.classes)) < len(self.classes):
            raise DataError(f"{name} gives two classes the same name.")

    def refuse(self, problems: Sequence[str]) -> None:
        """Raise one error for all the problems met in listing the clips, if there are any."""
        if problems:
            raise ListingError(problems, self)

    def hold_out(self, share: float, seed: int = 0) -> "Splits":
        """Move the training clips that come nearest to ``share`` of each class to validation.

        A group moves whole, and every class keeps a training clip. A run's own seed has no say, so that the
        runs of one data set can be compared and fused.
        """
        if self.val:
            raise ConfigError("Remove dataset.validation: this data set has a validation split of its own.")
        train, val = _divide(self.train, link_records(self.train), nearest_share, (share, seed))
        if not val:
            raise DataError(
                "Validation needs a class with two training clips, of different people or groups."
            )
        return replace(self, train=train, val=val, val_draw=(share, seed))

    def with_test_split(self, share: float, seed: int = 0) -> "Splits":
        """Move about ``share`` of the training clips to the test split, for data that gives none.

        A group moves whole. Its side depends on its name, or without one on its content, so it stays there
        when clips are added or renamed.
        """
        links = link_records(self.train, by_content=True)
        train, test = _divide(self.train, links, draw_test_groups, (share, seed))
        return replace(self, train=train, test=test, test_draw=(share, seed))

    def drawn_without(self, barred: Collection[str]) -> "Splits":
        """Draw the drawn splits again, with the clips of these ids, and their groups, kept for training.

        A split that would be left empty stays as it is.
        """
        train, val, test = list(self.train), self.val, self.test
        if self.test_draw and any(record.id in barred for record in test):
            pool = [*train, *(val if self.val_draw else ()), *test]
            rest, drawn = _divide(pool, link_records(pool, True), draw_test_groups, self.test_draw, barred)
            if drawn:
                train, val, test = rest, () if self.val_draw else val, drawn
        if self.val_draw and (not val or any(record.id in barred for record in val)):
            pool = [*train, *val]
            links = link_records(pool)
            train, val = _divide(pool, links, nearest_share, self.val_draw, barred)
            if not val:
                train, val = _divide(pool, links, nearest_share, self.val_draw)
        return replace(self, train=train, val=val, test=test)

    def without(self, ids: Collection[str]) -> "Splits":
        """Leave the clips of these ids out of every split."""
        train, val, test = (
            [record for record in split if record.id not in ids]
            for split in (self.train, self.val, self.test)
        )
        return replace(self, train=train, val=val, test=test)


def _divide(
    records: Sequence[Record],
    links: Sequence[str],
    choose: Callable[..., set[str]],
    draw: tuple[float, int],
    barred: Collection[str] = (),
) -> tuple[list[Record], list[Record]]:
    """Return the records that stay, and those whose groups ``choose`` holds out."""
    linked = list(zip(records, links, strict=True))
    barred_links = {link for record, link in linked if record.id in barred}
    held = choose([record.label for record in records], links, *draw, barred_links)
    staying = [record for record, link in linked if link not in held]
    return staying, [record for record, link in linked if link in held]


class ListingError(DataError):
    """All the ``problems`` of a list or a folder. ``usable`` has the other clips."""

    def __init__(self, problems: Sequence[str], usable: Splits) -> None:
        lines = [f"The data has {len(problems):,} problems:"] if len(problems) > 1 else []
        super().__init__("\n".join([*lines, *summarise(problems)]))
        self.problems, self.usable = problems, usable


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

    def read_options(self) -> ReadOptions:
        """Return how files are read for a model that is trained on this data set. Its checkpoint keeps them.

        By default skeleton files must be like the example, and an array is used as it is given.
        """
        for clip in self.examples():
            if isinstance(clip, Skeleton):
                return ReadOptions(clip.layout, people=clip.joints.shape[1], raw_arrays=True)
        return ReadOptions()
