"""A stream's data: read and checked in full, then served in batches."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger
from actiontk.data.clip_info import ClipInfo, Shape, Timing
from actiontk.data.dataset import ListingError, Splits
from actiontk.errors import DataError, IncompatibleError
from actiontk.loading.cache import ClipCache
from actiontk.loading.cache_fill import fill
from actiontk.loading.dataloader import ClipDataset
from actiontk.loading.extraction import ExtractedSource, Extraction, extraction_store
from actiontk.loading.split_data import SplitData
from actiontk.models.build import dry_run
from actiontk.runs.model_meta import ModelMeta

SPLITS = ("train", "val", "test")
_PROBLEMS_SHOWN = 50


def list_splits(specs: Mapping[str, StreamSpec], problems: list[str] | None = None) -> dict[str, Splits]:
    """List each stream's records. Streams that share a data set get the same clips.

    Given a list of ``problems``, it adds those of single clips to it, and goes on with the other clips.
    """
    listed: dict[str, Splits] = {}
    for name, spec in specs.items():
        if name in listed:
            continue
        config = spec.config["dataset"]
        sharing = {key: other.kind for key, other in specs.items() if other.config["dataset"] == config}
        try:
            splits = spec.dataset.splits(set(sharing.values()))
        except ListingError as error:
            if problems is None:
                raise
            problems += error.problems
            splits = error.usable
        except OSError as error:
            raise DataError(f"{config['type']} cannot read {error.filename}: {error.strerror}.") from error
        splits.check(config["type"])
        if spec.validation and splits.train:
            splits = splits.hold_out(spec.validation)
        sizes = (
            f"{len(splits.train):,} training, {len(splits.val):,} validation and {len(splits.test):,} test"
        )
        for line in [f"{sizes} clips; {len(splits.classes)} classes.", *splits.notes]:
            logger.info(f"{config['type']}: {line}")
        listed |= dict.fromkeys(sharing, splits)
    return {name: listed[name] for name in specs}


def require_clips(spec: StreamSpec, splits: Splits, *names: str) -> None:
    """Refuse a data set in which one of these splits is empty."""
    config = spec.config["dataset"]
    for name in names:
        if not getattr(splits, name):
            where = f" in {config['root']}" if "root" in config else ""
            raise DataError(f"{config['type']} has no clips for its {name} split{where}.")


def open_split_data(
    streams: Mapping[str, tuple[StreamSpec, Splits]], device: str = "cpu"
) -> dict[str, dict[str, SplitData]]:
    """Read every clip of every stream, so that no bad file ends a run hours in. Return data by split."""
    data, problems = read_split_data(streams, device)
    if problems:
        lines = [f"{len(problems):,} clips cannot be used:"] if len(problems) > 1 else []
        lines += problems[:_PROBLEMS_SHOWN]
        lines += ["... actiontk check lists them all."] * (len(problems) > _PROBLEMS_SHOWN)
        raise DataError("\n".join(lines))
    return data


def read_split_data(
    streams: Mapping[str, tuple[StreamSpec, Splits]], device: str = "cpu"
) -> tuple[dict[str, dict[str, SplitData]], list[str]]:
    """Read every clip, with any extractor on ``device``. Return the usable clips, and the problems."""
    extractions = {
        name: Extraction(spec.extractor, device) for name, (spec, _) in streams.items() if spec.extractor
    }
    for each in extractions.values():
        _ = each.weights  # A download that fails should do so before hours of other work.
    data: dict[str, dict[str, SplitData]] = {name: {} for name in streams}
    problems: list[str] = []
    for name, (spec, splits) in streams.items():
        extraction = extractions.get(name)
        for split in SPLITS:
            if split_data := _read_split(spec, splits, split, extraction, problems):
                data[name][split] = split_data
        if "train" in data[name]:
            spec.set_timing(Timing.of(data[name]["train"].infos))
    return data, list(dict.fromkeys(problems))


def _read_split(
    spec: StreamSpec, splits: Splits, split: str, extraction: Extraction | None, problems: list[str]
) -> SplitData | None:
    records = getattr(splits, split)
    pipeline = spec.train_pipeline if split == "train" else spec.test_pipeline
    sources = [record.sources[spec.kind] for record in records]
    if extraction:
        store = extraction_store()
        sources = [ExtractedSource(source, extraction, store) for source in sources]
    clips = ClipCache(sources, pipeline)
    on_gpu = extraction is not None and extraction.device != "cpu"
    infos, bad = fill(clips, f"{spec.backbone.accepts.kind} clips ({split})", parallel=not on_gpu)
    shapes, unsuited = _final_shapes(clips, infos, split == "train")
    bad |= unsuited
    problems.extend(bad[index] for index in sorted(bad))
    usable = sorted(shapes)
    if not usable:
        return None
    if bad:
        records = [records[index] for index in usable]
        clips = ClipCache([sources[index] for index in usable], pipeline)
    samples = ClipDataset(clips, [record.label for record in records], splits.classes, spec.backbone.hints)
    return SplitData(
        records, samples, [shapes[index] for index in usable], [infos[index] for index in usable]
    )


def _final_shapes(
    clips: ClipCache, infos: Mapping[int, ClipInfo], training: bool
) -> tuple[dict[int, Shape], dict[int, str]]:
    """Find what the pipeline makes of each clip, by running it on one clip of each frame shape."""
    final: dict[Shape, Shape] = {}
    shapes, problems = {}, {}
    for index, info in sorted(infos.items()):
        try:
            if info.frame_shape not in final:
                rng = np.random.default_rng(0) if training else None
                final[info.frame_shape] = clips.pipeline.finish(clips[index], rng).shape
            shapes[index] = final[info.frame_shape]
        except ValueError as error:
            problems[index] = f"{clips.sources[index]} does not suit the pipeline: {error}."
    return shapes, problems


def check_sizes(spec: StreamSpec, meta: ModelMeta, data: Collection[SplitData]) -> None:
    """Refuse clips of a shape or a layout that the model cannot take."""
    for split_data in data:
        layout = getattr(split_data.samples.clips[0], "layout", None)
        if layout != meta.input.layout:
            found, needed = (getattr(item, "name", None) for item in (layout, meta.input.layout))
            raise IncompatibleError(f"The model reads the layout {needed!r}, but the data has {found!r}.")
    examples = {
        shape[1:]: record
        for split_data in data
        for shape, record in zip(split_data.shapes, split_data.records, strict=True)
    }
    examples.pop(meta.input.shape, None)
    # If the smallest of each side works, the others do too.
    for shape in {
        min(examples, key=lambda shape: shape[axis]) for axis in range(len(meta.input.shape)) if examples
    }:
        input_spec = replace(meta.input, shape=shape)
        found = f"{examples[shape].id} gives {input_spec} and the model is built for {meta.input}"
        if spec.head.fixed_size:
            raise spec.size_error(found)
        if shape[-1] != meta.input.shape[-1]:
            raise IncompatibleError(f"All clips need the same number of channels, but {found}.")
        dry_run(meta.config["model"], input_spec, len(meta.classes))
