"""A stream's data: read and checked in full, then served in batches."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from actiontk.apis.recordings import with_windows
from actiontk.config.literals import Config
from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger
from actiontk.data.clip_info import ClipInfo, Shape, Timing
from actiontk.data.dataset import SPLITS, ListingError, Record, Splits
from actiontk.data.problems import summarise
from actiontk.errors import DataError
from actiontk.loading.cache import ClipCache
from actiontk.loading.cache_fill import fill
from actiontk.loading.cache_limit import trim_cache
from actiontk.loading.dataloader import ClipDataset
from actiontk.loading.extraction import ExtractedSource, Extraction, extraction_store
from actiontk.loading.split_data import SplitData
from actiontk.runs.model_meta import ModelMeta

HELD_OUT = "held out"  # The training clips, as the test pipeline gives them.
Streams = Mapping[str, tuple[StreamSpec, Splits]]
Data = dict[str, dict[str, SplitData]]  # By stream and split.


def skips_bad_clips(configs: Iterable[Config]) -> bool:
    """Tell whether clips that cannot be used are left out. One stream's setting holds for all."""
    return any(config.get("skip_bad_clips") for config in configs)


def list_splits(
    specs: Mapping[str, StreamSpec], problems: list[str] | None = None, skipped: list[str] | None = None
) -> dict[str, Splits]:
    """List each stream's records. Streams that share a data set get the same clips.

    Given a list of ``problems``, it adds those of single clips to it, and goes on with the other clips.
    With ``skip_bad_clips``, it adds them to ``skipped`` instead.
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
            if skips_bad_clips(own.config for own in specs.values()):
                _note_skipped(error.problems)
                if skipped is not None:
                    skipped += error.problems
            elif problems is not None:
                problems += error.problems
            else:
                raise
            splits = error.usable
        except OSError as error:
            raise DataError(f"{config['type']} cannot read {error.filename}: {error.strerror}.") from error
        splits.check(config["type"])
        if spec.validation and splits.train:
            seed = config.get("seed")
            splits = splits.hold_out(spec.validation, seed if isinstance(seed, int) else 0)
        sizes = (
            f"{len(splits.train):,} training, {len(splits.val):,} validation and {len(splits.test):,} test"
        )
        logger.info(f"{config['type']}: {sizes} clips; {len(splits.classes)} classes.")
        for note in splits.notes:
            logger.warning(f"{config['type']}: {note}")
        listed |= dict.fromkeys(sharing, splits)
    return {name: listed[name] for name in specs}


def require_clips(spec: StreamSpec, splits: Splits, *names: str) -> None:
    """Refuse a data set in which one of these splits is empty."""
    config = spec.config["dataset"]
    for name in names:
        if not getattr(splits, name):
            where = f" in {config['root']}" if "root" in config else ""
            raise DataError(f"{config['type']} has no clips for its {name} split{where}.")


def read_as_in_training(spec: StreamSpec, meta: ModelMeta) -> None:
    """Give a model from format version 1 the pixels that it knows, not those that a player would show."""
    if meta.reader is None:
        spec.train_pipeline.keep_stored_pixels()
        spec.test_pipeline.keep_stored_pixels()


def open_split_data(streams: Streams, device: str = "cpu", held_out: bool = False) -> Data:
    """Read every clip of every stream, so that no bad file ends a run hours in."""
    data, problems = read_split_data(streams, device, held_out)
    if problems:
        lines = [f"{len(problems):,} clips cannot be used:"] if len(problems) > 1 else []
        raise DataError("\n".join([*lines, *summarise(problems)]))
    return data


def read_split_data(streams: Streams, device: str = "cpu", held_out: bool = False) -> tuple[Data, list[str]]:
    """Read every clip, with any extractor on ``device``. Return the usable clips, and the problems.

    With ``held_out``, each stream also gets the split ``HELD_OUT``.
    """
    extractions = {
        name: Extraction(spec.extractor, device) for name, (spec, _) in streams.items() if spec.extractor
    }
    for each in extractions.values():
        _ = each.weights  # A download that fails should do so before hours of other work.
    data: Data = {name: {} for name in streams}
    problems: list[str] = []
    for name, (spec, splits) in streams.items():
        extraction = extractions.get(name)
        for split in [*SPLITS, HELD_OUT] if held_out and not splits.val else SPLITS:
            if split_data := _read_split(spec, splits, split, extraction, problems):
                data[name][split] = split_data
        if "train" in data[name]:
            spec.set_timing(Timing.of(data[name]["train"].infos))
            if spec.task.labels_moments:
                data[name]["train"] = with_windows(data[name]["train"], spec, splits, extraction, problems)
    trim_cache()
    problems = list(dict.fromkeys(problems))
    if problems and skips_bad_clips(spec.config for spec, _ in streams.values()):
        usable = _without(data, missing_ids(streams, data), streams)
        if usable:
            _note_skipped(problems)
            return usable, []
    return data, problems


def missing_ids(streams: Streams, data: Data) -> set[str]:
    """Return the ids of the clips that some stream has listed, but cannot use."""
    missing = set()
    for name, (_, splits) in streams.items():
        for split in {*SPLITS, *data[name]}:
            usable = data[name][split].records if split in data[name] else []
            missing |= {record.id for record in _records(splits, split)} - {record.id for record in usable}
    return missing


def _without(data: Data, ids: Collection[str], streams: Streams) -> Data | None:
    """Leave clips out of every stream. Return None if that would empty a split."""
    rest: Data = {name: {} for name in data}
    for name, (_, splits) in streams.items():
        for split in [split for split in [*SPLITS, *data[name]] if _records(splits, split)]:
            records = data[name][split].records if split in data[name] else []
            rows = [row for row, record in enumerate(records) if record.id not in ids]
            if not rows:
                return None
            rest[name][split] = data[name][split].subset(rows)
    return rest


def _records(splits: Splits, split: str) -> Sequence[Record]:
    return splits.train if split == HELD_OUT else getattr(splits, split)


def _note_skipped(problems: Sequence[str]) -> None:
    for line in summarise(problems):
        logger.warning(f"Left out: {line}")


def _read_split(
    spec: StreamSpec, splits: Splits, split: str, extraction: Extraction | None, problems: list[str]
) -> SplitData | None:
    records = _records(splits, split)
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
    samples = ClipDataset(clips, spec.task.targets(records), splits.classes, spec.backbone.hints)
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
