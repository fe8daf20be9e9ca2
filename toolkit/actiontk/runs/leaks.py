"""Keeping the clips and people that a model has been trained on out of its scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from actiontk.config.literals import Config
from actiontk.console import logger
from actiontk.data.dataset import Record, Splits
from actiontk.data.identity import group_key, identify
from actiontk.errors import DataError, some
from actiontk.runs.clip_set import ClipSet
from actiontk.runs.lineage import Generation


@dataclass
class Seen:
    """The ids of the clips that a model has met, in one way or another.

    Attributes:
        trained: It was trained on them.
        same_group: It was trained on other clips of their groups, and the data's own splits keep those apart.
        namesakes: They have a training clip's id, and a version 1 checkpoint cannot say if they are the same.
        maybe_same_people: Nothing shows that their people are new to it.
    """

    trained: set[str] = field(default_factory=set)
    same_group: set[str] = field(default_factory=set)
    namesakes: set[str] = field(default_factory=set)
    maybe_same_people: set[str] = field(default_factory=set)

    def add(self, splits: Splits, dataset: Config, generation: Generation) -> None:
        """Add what one generation has met of a data set."""
        records, train = splits.records, generation.sides["train"]
        identify(records)
        in_place = generation.is_in_place(dataset)
        sides = [generation.side_of(record, names_count=in_place) for record in records]
        related = in_place or any(sides)
        trained = [record for record, side in zip(records, sides, strict=True) if side == "train"]
        self.trained.update(record.id for record in trained)
        groups = _groups(trained)
        divided = _groups(splits.train) & _groups(splits.test)  # As in a cross-view protocol.
        for record in records:
            if generation.by_name_only and not in_place and train.has_name(record):
                self.namesakes.add(record.id)
            if record.group is None:
                continue
            group, named = group_key(record.group), train.has_group(record)
            # Unrelated data sets number their people alike, so there "s3" may be somebody else.
            is_numbered = any(character.isdigit() for character in group)
            is_same = group in groups or (named and (related or not is_numbered))
            if is_same and group not in divided:
                self.same_group.add(record.id)
            if is_same or named or not (train.groups or related):
                self.maybe_same_people.add(record.id)


def leave_out_seen(
    streams: Mapping[str, Splits], seen: Seen, redraw: bool
) -> tuple[dict[str, Splits], dict[str, int]]:
    """Take the clips that have been seen out of the test split. Return the rest, and counts of those.

    With ``redraw``, for training, a split that was drawn is drawn again, and they become training clips.
    Clips of people who have been seen stay only if nothing else would.
    """
    kept = {}
    lost: set[str] = set()
    for name, splits in streams.items():
        for barred in (seen.trained | seen.same_group, seen.trained):
            own = splits.drawn_without(barred) if redraw else splits
            test = [record for record in own.test if record.id not in barred]
            if test:
                break
        if splits.test and not test:
            raise DataError(
                f"The model was trained on all {len(splits.test):,} test clips, so none is left to score."
                " Add new clips, or give other data with --data-root."
            )
        kept[name] = replace(own, test=test)
        lost.update(record.id for record in splits.test if record.id in barred)
    if lost:
        logger.info(
            f"The model was trained on {len(lost):,} test clips or on their groups, so they are not scored:"
            f" {some(sorted(lost))}."
        )
    return kept, {"trained": len(lost & seen.trained), "trained_group": len(lost - seen.trained)}


def describe_split(splits: Splits, seen: Seen) -> dict[str, Any]:
    """Return what ``metrics.json`` says of the splits, such as how new the test clips are to the model."""
    identify(splits.records)
    tested = {record.id for record in splits.test}
    people_held_out = (
        splits.groups_are_people
        and all(record.group is not None for record in splits.test)
        and not _groups(splits.train) & _groups(splits.test)
        and not tested & seen.maybe_same_people
    )
    kinds = {kind for record in splits.train for kind in record.identities}
    training = [ClipSet.of([r for r in splits.train if kind in r.identities], kind) for kind in kinds]
    copies = {record.id for record in splits.test if any(own.has_content(record) for own in training)}
    return {
        "people_held_out": people_held_out,
        "maybe_trained": len(copies | (tested & seen.namesakes)),
        "untrained_classes": splits.untrained_classes(),
    }


def _groups(records: Sequence[Record]) -> set[str]:
    return {group_key(record.group) for record in records if record.group is not None}
