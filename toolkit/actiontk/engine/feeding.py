"""A stream's data: read and checked in full, then served in batches."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from actiontk.console import say
from actiontk.data.cache import PreparedClips, Shape
from actiontk.data.dataset import ListingError, Record, Splits
from actiontk.data.filling import fill
from actiontk.data.loading import Samples, SizeGroupedBatches
from actiontk.data.workers import Loader, usable_cores
from actiontk.engine.blueprint import Blueprint
from actiontk.engine.building import InputSpec, dry_run
from actiontk.engine.checkpoint import ModelCard
from actiontk.engine.ranks import rank, ranks
from actiontk.errors import DataError, IncompatibleError

SPLITS = ("train", "val", "test")
_MAX_WORKERS = 8
_PROBLEMS_SHOWN = 50


@dataclass(frozen=True)
class Feed:
    """One split of one stream. ``shapes`` has, for each clip, its views and their shape."""

    records: Sequence[Record]
    samples: Samples
    shapes: Sequence[Shape]

    def input_spec(self) -> InputSpec:
        """Describe the first clip as a model sees it in training."""
        clips = self.samples.clips
        return InputSpec.of(clips.pipeline.views(clips[0], np.random.default_rng(0))[0])

    def loader(
        self, options: Mapping[str, Any], device: torch.device, seed: int | None = None
    ) -> Loader[Any]:
        """Return a loader, which shuffles and augments if it has a seed. It serves this process's share."""
        views = max(shape[0] for shape in self.shapes)
        clips = max(ranks(), options["batch_size"] // views)
        batches = SizeGroupedBatches(self.shapes, clips, seed, rank(), ranks())
        workers = options.get("num_workers")
        if workers is None:  # On a CPU the model has better use for the cores.
            workers = min(_MAX_WORKERS, usable_cores() - 1, len(batches)) if device.type == "cuda" else 0
        return Loader(
            self.samples,
            batch_sampler=batches,
            collate_fn=self.samples.collate,
            num_workers=workers,
            persistent_workers=workers > 0 and options.get("persistent_workers", True),
            prefetch_factor=options.get("prefetch_factor") if workers else None,
            pin_memory=device.type == "cuda",
            multiprocessing_context=options.get("mp_start_method") if workers else None,
            generator=torch.Generator(),  # Or starting workers would use up the model's random numbers.
        )


def list_splits(blueprints: Mapping[str, Blueprint], problems: list[str] | None = None) -> dict[str, Splits]:
    """List each stream's records. Streams that share a data set get the same clips.

    Given a list of ``problems``, it adds those of single clips to it, and goes on with the other clips.
    """
    listed: dict[str, Splits] = {}
    for name, blueprint in blueprints.items():
        if name in listed:
            continue
        config = blueprint.config["dataset"]
        sharing = {key: other.kind for key, other in blueprints.items() if other.config["dataset"] == config}
        try:
            splits = blueprint.dataset.splits(set(sharing.values()))
        except ListingError as error:
            if problems is None:
                raise
            problems += error.problems
            splits = error.usable
        except OSError as error:
            raise DataError(f"{config['type']} cannot read {error.filename}: {error.strerror}.") from error
        splits.check(config["type"])
        if blueprint.validation and splits.train:
            splits = splits.hold_out(blueprint.validation)
        sizes = (
            f"{len(splits.train):,} training, {len(splits.val):,} validation and {len(splits.test):,} test"
        )
        for line in [f"{sizes} clips; {len(splits.classes)} classes.", *splits.notes]:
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
    feeds, problems = read_feeds(streams)
    if problems:
        lines = [f"{len(problems):,} clips cannot be used:"] if len(problems) > 1 else []
        lines += problems[:_PROBLEMS_SHOWN]
        lines += ["... actiontk check lists them all."] * (len(problems) > _PROBLEMS_SHOWN)
        raise DataError("\n".join(lines))
    return feeds


def read_feeds(
    streams: Mapping[str, tuple[Blueprint, Splits]],
) -> tuple[dict[str, dict[str, Feed]], list[str]]:
    """Read every clip. Return feeds of those that can be used, and what is wrong with each of the others."""
    feeds: dict[str, dict[str, Feed]] = {name: {} for name in streams}
    problems = []
    for name, (blueprint, splits) in streams.items():
        for split in SPLITS:
            records = getattr(splits, split)
            pipeline = blueprint.train_pipeline if split == "train" else blueprint.test_pipeline
            sources = [record.sources[blueprint.kind] for record in records]
            clips = PreparedClips(sources, pipeline)
            frame_shapes, bad = fill(clips, f"{blueprint.kind} clips ({split})")
            shapes, unsuited = _final_shapes(clips, frame_shapes, split == "train")
            if bad := bad | unsuited:
                problems += [bad[index] for index in sorted(bad)]
                records, sources, shapes = (
                    [item for index, item in enumerate(items) if index not in bad]
                    for items in (records, sources, shapes)
                )
                clips = PreparedClips(sources, pipeline)
            if records:
                labels = [record.label for record in records]
                samples = Samples(clips, labels, splits.classes, blueprint.backbone.hints)
                feeds[name][split] = Feed(records, samples, shapes)
    return feeds, list(dict.fromkeys(problems))


def _final_shapes(
    clips: PreparedClips, frame_shapes: Sequence[Shape], training: bool
) -> tuple[list[Shape], dict[int, str]]:
    """Find what the pipeline makes of each frame shape, by running it on one clip of that shape."""
    final: dict[Shape, Shape] = {(): ()}  # A clip that cannot be read has no shape.
    problems = {}
    for index, shape in enumerate(frame_shapes):
        if shape not in final:
            try:
                rng = np.random.default_rng(0) if training else None
                final[shape] = clips.pipeline.finish(clips[index], rng).shape
            except ValueError as error:
                problems[index] = f"{clips.sources[index]} does not suit the pipeline: {error}."
    return [final.get(shape, ()) for shape in frame_shapes], problems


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
