"""What a checkpoint was trained on, and each checkpoint that it was fine-tuned from."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from actiontk.config.literals import Config
from actiontk.data.dataset import SPLITS, Record, Splits
from actiontk.data.identity import identify
from actiontk.errors import DataError
from actiontk.evaluation.scores import Scores
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.clip_set import ClipSet
from actiontk.runs.work_dir import StreamDir


@dataclass(frozen=True)
class Generation:
    """The data of one training: the data set's config, and the clips of each split."""

    dataset: Config
    sides: Mapping[str, ClipSet]

    @property
    def by_name_only(self) -> bool:
        """Whether it comes from format version 1, which knew clips by their ids."""
        return not self.sides["train"].spans

    def is_in_place(self, dataset: Config) -> bool:
        """Tell whether a data set lies where this one did, so that an equal id means the same clip."""
        root = dataset.get("root")
        return dataset == self.dataset or (root is not None and root == self.dataset.get("root"))

    def side_of(self, record: Record, names_count: bool) -> str | None:
        """Return the split that a record's clip was in. Its content decides, and only then its id."""
        by_content = [side for side in SPLITS if self.sides[side].has_content(record)]
        if len(by_content) == 1 or not (by_content or names_count):
            return next(iter(by_content), None)
        by_name = [side for side in by_content or SPLITS if self.sides[side].has_name(record)]
        return next(iter(by_name or by_content), None)

    def restore_sides(self, splits: Splits, dataset: Config) -> Splits:
        """Put clips back on their sides, if the splits were drawn with the same options as they were then."""
        drawn = [side for side, draw in [("val", splits.val_draw), ("test", splits.test_draw)] if draw]
        if not drawn or dataset | {"root": None} != self.dataset | {"root": None}:
            return splits
        identify(splits.records)
        names_count = self.by_name_only or self.is_in_place(dataset)
        parts: dict[str, list[Record]] = {side: [] for side in ["train", *drawn]}
        placed = [
            (record, side, self.side_of(record, names_count))
            for side in parts
            for record in getattr(splits, side)
        ]
        if not any(then for _, _, then in placed):
            return splits
        # Version 1 recorded a split only by scoring it. Until then, it is the clips that were not trained on.
        unrecorded = [side for side in drawn if self.by_name_only and not self.sides[side].names]
        for record, now, then in placed:
            new_side = unrecorded[-1] if unrecorded else now
            parts[then if then in parts else new_side].append(record)
        if len(unrecorded) == 2:
            parts["val"], parts["test"] = _divide_untrained(splits, parts["test"])
        for side, records in parts.items():  # A resumed run takes the same steps only in the same order.
            if all(self.sides[side].has_name(record) for record in records):
                records.sort(key=lambda record: self.sides[side].position(record) or 0)
        val, test = parts.get("val", splits.val), parts.get("test", splits.test)
        return replace(splits, train=parts["train"], val=val, test=test)


def _divide_untrained(splits: Splits, untrained: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    """Tell a version 1 run's validation clips from its test clips, before it has scored either.

    Without groups, it tested the clips of each class whose ids had the lowest hashes. If that does not fit
    what it trained on, it had groups, and the clips are divided anew.
    """
    assert splits.test_draw and splits.val_draw
    share, seed = splits.test_draw
    by_class = defaultdict(list)
    for record in splits.records:
        group = f"group {record.id}"
        by_class[record.label].append((hashlib.sha256(f"{seed} {group!a}".encode()).digest(), record.id))
    tested: set[str] = set()
    for clips in by_class.values():
        count = min(max(1, round(share * len(clips))), len(clips) - 1)
        tested.update(name for _, name in sorted(clips)[:count])
    if tested <= {record.id for record in untrained}:
        val = [record for record in untrained if record.id not in tested]
        return val, [record for record in untrained if record.id in tested]
    val_share = splits.val_draw[0] * (1 - share)
    anew = Splits(splits.classes, untrained).hold_out(val_share / (val_share + share))
    return list(anew.val), list(anew.train)


def read_lineage(checkpoint: Checkpoint) -> list[Generation]:
    """Return a checkpoint's generations, with its own last. An imported checkpoint has none."""
    info = checkpoint.info
    try:
        if "lineage" in info:
            return [
                Generation(dict(each["dataset"]), {side: ClipSet.from_tensors(each[side]) for side in SPLITS})
                for each in info["lineage"]
            ]
        if "training_clips" not in info:
            return []
        sides = {"train": ClipSet.from_tensors({"names": info["training_clips"]})}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DataError(f"{checkpoint.path} has a damaged record of its training clips.") from error
    folder = StreamDir(checkpoint.path.parent)
    for side, path in [("val", folder.val_scores), ("test", folder.scores)]:
        sides[side] = ClipSet.of_names(Scores.load(path).ids if path.exists() else [])
    return [Generation(checkpoint.meta.config["dataset"], sides)]


def provenance(splits: Splits, kind: str, dataset: Config, ancestors: Sequence[Generation]) -> dict[str, Any]:
    """Return what a stream's checkpoints store about their data."""
    identify(splits.records)
    own = Generation(dataset, {side: ClipSet.of(getattr(splits, side), kind) for side in SPLITS})
    lineage = [
        {"dataset": each.dataset, **{side: clips.to_tensors() for side, clips in each.sides.items()}}
        for each in [*ancestors, own]
    ]
    untrained = splits.untrained_classes()
    return {"data_digest": data_digest(splits, kind), "lineage": lineage, "untrained_classes": untrained}


def data_digest(splits: Splits, kind: str) -> str:
    """Hash the content and the label of each split's clips, whatever their names and order."""
    identify(splits.records)
    content = [
        sorted((*record.identities[kind], int(record.label)) for record in getattr(splits, side))
        for side in SPLITS
    ]
    return hashlib.sha256(repr(content).encode()).hexdigest()


def was_trained_on(checkpoint: Checkpoint, splits: Splits, kind: str) -> bool:
    """Tell whether these are the very clips and labels of a checkpoint's training."""
    if checkpoint.meta.classes != [str(name) for name in splits.classes]:
        return False
    if "lineage" in checkpoint.info:
        return bool(checkpoint.info["data_digest"] == data_digest(splits, kind))
    by_name = repr([(str(record.id), int(record.label)) for record in splits.train])
    return checkpoint.info.get("data_digest") == hashlib.sha256(by_name.encode()).hexdigest()
