"""A stream's data: read and checked in full, then served in batches."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from actiontk.console import say
from actiontk.data.cache import PreparedClips, Shape
from actiontk.data.dataset import Record, Splits
from actiontk.data.filling import fill, start_worker, usable_cores
from actiontk.data.loading import Samples, SizeGroupedBatches
from actiontk.engine.blueprint import Blueprint
from actiontk.engine.building import InputSpec, dry_run
from actiontk.engine.checkpoint import ModelCard
from actiontk.errors import DataError, IncompatibleError

_MAX_WORKERS = 8
_PROBLEMS_SHOWN = 50


@dataclass(frozen=True)
class Feed:
    """One split of one stream. ``shapes`` has, for each clip, its views and their shape."""

    records: Sequence[Record]
    samples: Samples
    shapes: Sequence[Shape]

    @property
    def digest(self) -> str:
        """A hash of the clips' ids and labels."""
        return hashlib.sha256(
            repr([(record.id, record.label) for record in self.records]).encode()
        ).hexdigest()

    def input_spec(self) -> InputSpec:
        """Describe the first clip as a model sees it in training."""
        clips = self.samples.clips
        return InputSpec.of(clips.pipeline.views(clips[0], np.random.default_rng(0))[0])

    def loader(
        self, options: Mapping[str, Any], device: torch.device, seed: int | None = None
    ) -> DataLoader[Any]:
        """Return a loader, which shuffles and augments if it has a seed."""
        views = max(shape[0] for shape in self.shapes)
        batches = SizeGroupedBatches(self.shapes, max(1, options["batch_size"] // views), seed)
        workers = options.get("num_workers")
        if workers is None:  # On a CPU the model has better use for the cores.
            workers = min(_MAX_WORKERS, usable_cores() - 1, len(batches)) if device.type == "cuda" else 0
        return DataLoader(
            self.samples,
            batch_sampler=batches,
            collate_fn=self.samples.collate,
            num_workers=workers,
            persistent_workers=workers > 0 and options.get("persistent_workers", True),
            prefetch_factor=options.get("prefetch_factor") if workers else None,
            pin_memory=device.type == "cuda",
            worker_init_fn=start_worker,
            generator=torch.Generator(),  # Or starting workers would use up the model's random numbers.
        )


def list_splits(blueprints: Mapping[str, Blueprint]) -> dict[str, Splits]:
    """List each stream's records. Streams that share a data set get the same clips."""
    listed: dict[str, Splits] = {}
    for name, blueprint in blueprints.items():
        if name in listed:
            continue
        config = blueprint.config["dataset"]
        sharing = {key: other.kind for key, other in blueprints.items() if other.config["dataset"] == config}
        try:
            splits = blueprint.dataset.splits(set(sharing.values()))
        except OSError as error:
            raise DataError(f"{config['type']} cannot read {error.filename}: {error.strerror}.") from error
        splits.check(config["type"])
        if blueprint.validation and splits.train:
            splits = splits.hold_out(blueprint.validation)
        sizes = f"{len(splits.train):,} training, {len(splits.val):,} validation and {len(splits.test):,} test clips"
        for line in [f"{sizes}; {len(splits.classes)} classes.", *splits.notes]:
            say(f"{config['type']}: {line}")
        listed |= dict.fromkeys(sharing, splits)
    return {name: listed[name] for name in blueprints}


def require_clips(blueprint: Blueprint, splits: Splits, *names: str) -> None:
    """Refuse a data set in which one of these splits is empty."""
    config = blueprint.config["dataset"]
    for name in names:
        if not getattr(splits, name):
            where = f" in {config['root']}" if "root" in config else ""
            raise DataError(f"{config['type']} has no clips for its {name} split{where}.")


def open_feeds(streams: Mapping[str, tuple[Blueprint, Splits]]) -> dict[str, dict[str, Feed]]:
    """Read every clip of every stream, so that no bad file ends a run hours in. Return feeds by split."""
    feeds: dict[str, dict[str, Feed]] = {name: {} for name in streams}
    problems = []
    for name, (blueprint, splits) in streams.items():
        for split, records in [("train", splits.train), ("val", splits.val), ("test", splits.test)]:
            if records:
                pipeline = blueprint.train_pipeline if split == "train" else blueprint.test_pipeline
                clips = PreparedClips([record.sources[blueprint.kind] for record in records], pipeline)
                shapes, found = fill(clips, f"{blueprint.kind} clips ({split})")
                problems += found
                labels = [record.label for record in records]
                samples = Samples(clips, labels, splits.classes, blueprint.backbone.hints)
                feeds[name][split] = Feed(records, samples, shapes)
    if problems := list(dict.fromkeys(problems)):
        lines = [f"{len(problems):,} clips cannot be used:"] if len(problems) > 1 else []
        lines += problems[:_PROBLEMS_SHOWN] + ["..."] * (len(problems) > _PROBLEMS_SHOWN)
        raise DataError("\n".join(lines))
    return {
        name: {split: _with_final_shapes(feed, split) for split, feed in own.items()}
        for name, own in feeds.items()
    }


def _with_final_shapes(feed: Feed, split: str) -> Feed:
    """Find what the pipeline makes of each frame shape, by running it on one clip of that shape."""
    clips, final = feed.samples.clips, {}
    for shape, index in {shape: index for index, shape in enumerate(feed.shapes)}.items():
        try:
            final[shape] = clips.pipeline.finish(
                clips[index], np.random.default_rng(0) if split == "train" else None
            ).shape
        except ValueError as error:
            raise DataError(f"{clips.sources[index]} does not suit the pipeline: {error}.") from error
    return replace(feed, shapes=[final[shape] for shape in feed.shapes])


def check_sizes(blueprint: Blueprint, card: ModelCard, feeds: Collection[Feed]) -> None:
    """Refuse clips of a shape or a layout that the model cannot take."""
    for feed in feeds:
        layout = getattr(feed.samples.clips[0], "layout", None)
        if layout != card.input.layout:
            found, needed = (getattr(item, "name", None) for item in (layout, card.input.layout))
            raise IncompatibleError(f"The model reads the layout {needed!r}, but the data has {found!r}.")
    examples = {
        shape[1:]: record for feed in feeds for shape, record in zip(feed.shapes, feed.records, strict=True)
    }
    examples.pop(card.input.shape, None)
    # If the smallest of each side works, the others do too.
    for shape in {
        min(examples, key=lambda shape: shape[axis]) for axis in range(len(card.input.shape)) if examples
    }:
        spec = replace(card.input, shape=shape)
        found = f"{examples[shape].id} gives {spec} and the model is built for {card.input}"
        if blueprint.head.fixed_size:
            raise blueprint.size_error(found)
        if shape[-1] != card.input.shape[-1]:
            raise IncompatibleError(f"All clips need the same number of channels, but {found}.")
        dry_run(card.config["model"], spec, len(card.classes))
