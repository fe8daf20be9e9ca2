"""The recordings behind a list of segments: training on them, and scoring a model's timelines of them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger, progress
from actiontk.data.clip_info import Timing, frame_rate
from actiontk.data.clips import Video
from actiontk.data.dataset import Record, Splits, has_recordings
from actiontk.data.moments import UNLABELLED, moment_seconds, times_of
from actiontk.data.names import fold_name
from actiontk.data.pipeline import Pipeline
from actiontk.data.segment import Segment
from actiontk.data.sources import Source
from actiontk.errors import DataError, IncompatibleError, some
from actiontk.evaluation.timeline_metrics import Timeline, evaluate_timelines, segment_f1
from actiontk.inference.predictor import Predictor
from actiontk.inference.timeline import SlidingWindow
from actiontk.loading.cache import ClipCache
from actiontk.loading.cache_fill import fill
from actiontk.loading.extraction import Extraction, extraction_store
from actiontk.loading.recording_source import RecordingSource
from actiontk.loading.split_data import SplitData
from actiontk.loading.window_dataset import Annotation, WindowDataset
from actiontk.runs.result import Result

_WORST_KEPT = 6  # Recordings whose segments go into the metrics, for the report.
_WHOLE = (0.0, math.inf)


def with_windows(
    train: SplitData, spec: StreamSpec, splits: Splits, extraction: Extraction | None, problems: list[str]
) -> SplitData:
    """Return a timeline stream's training data, which gives windows of the recordings in place of clips."""
    if issubclass(spec.backbone.accepts, Video):
        raise IncompatibleError("The timeline task reads skeletons or features, so video needs an extractor.")
    timing = Timing.of(train.infos)
    by_recording = _by_recording(train.records, spec.kind)
    recordings = ClipCache(
        [RecordingSource(source, extraction, timing) for source in by_recording],
        Pipeline([]),
        extraction_store(),
    )
    _, bad = fill(recordings, "recordings", parallel=extraction is None or extraction.device == "cpu")
    if bad:
        raise DataError("\n".join([*problems, *bad.values()]))
    listed = _by_recording([*splits.train, *splits.val, *splits.test], spec.kind)
    trained = {record.id for record in train.records}
    gap_label = UNLABELLED if _gaps_are_unlabelled(spec.config) else len(splits.classes)
    annotations = []
    places: dict[str, tuple[int, int]] = {}
    for number, source in enumerate(by_recording):
        recording = recordings[number]
        times = times_of(recording)
        extent = (float(times[0]), float(times[-1]) + 1 / (frame_rate(recording) or math.inf))
        spans = np.array([record.span or _WHOLE for record in listed[source]]).clip(*extent)
        # The segments of other splits teach nothing, not even that they are no gaps.
        labels = np.array([record.label if record.id in trained else UNLABELLED for record in listed[source]])
        annotations.append(Annotation(spans[:, 0], spans[:, 1], labels, gap_label, extent))
        places |= {record.id: (number, position) for position, record in enumerate(listed[source])}
    segment_places = [places[record.id] for record in train.records]
    windows = WindowDataset(train.samples, recordings, annotations, segment_places, moment_seconds(timing))
    return replace(train, samples=windows)


def make_timelines(predictor: Predictor, splits: Splits, test: Sequence[Record]) -> list[Timeline]:
    """Make a timeline of each recording that has only test segments, beside those true segments.

    ``splits`` has every listed segment, and ``test`` those that may be scored.
    """
    streams = list(predictor.streams.values())
    kinds = list(dict.fromkeys(stream.kind for stream in streams))
    if not has_recordings(test) or not set(kinds) <= {"video", "skeleton"}:
        return []
    scored = {record.id for record in test}
    listed = _by_recording([*splits.train, *splits.val, *splits.test], kinds[0]).values()
    recordings = [records for records in listed if all(record.id in scored for record in records)]
    shared = [
        records for records in listed if 0 < sum(record.id in scored for record in records) < len(records)
    ]
    if shared:
        names = some([_name(records) for records in shared])
        logger.warning(f"Some recordings have segments that are not tested, so get no timeline: {names}.")
    window, timelines = SlidingWindow(predictor), []
    with progress("scoring timelines", len(recordings)) as advance:
        for records in recordings:
            sources = records[0].recording or records[0].sources
            advance("")
            try:
                predicted, end = window.scan_timed(*(sources[kind] for kind in kinds))
            except DataError as error:  # Its segments could be read, so their scores still stand.
                logger.warning(f"{_name(records)} gets no timeline: {error}")
                continue
            true = [_segment(record, splits.classes, predictor.classes, end) for record in records]
            timeline = Timeline(_name(records), end, true, predicted)
            timelines.append(
                timeline.labelled_parts() if _gaps_are_unlabelled(streams[0].meta.config) else timeline
            )
    return timelines


def with_timeline_figures(result: Result, timelines: Sequence[Timeline]) -> Result:
    """Add ``timeline`` to a result's metrics, if there are any."""
    if not timelines:
        return result
    worst = sorted(timelines, key=lambda timeline: segment_f1([timeline], 0.5))[:_WORST_KEPT]
    figures = evaluate_timelines(timelines) | {"worst": [asdict(timeline) for timeline in worst]}
    return result.with_details(timeline=figures)


def _by_recording(records: Sequence[Record], kind: str) -> dict[Source, list[Record]]:
    """Group records, in order of time. One that is no segment is a recording of its own."""
    grouped = defaultdict(list)
    for record in records:
        grouped[(record.recording or record.sources)[kind]].append(record)
    return {source: sorted(own, key=lambda record: record.span or _WHOLE) for source, own in grouped.items()}


def _segment(record: Record, classes: Sequence[str], trained: Sequence[str], end: float) -> Segment:
    """Return a record as a true segment, with its class spelled as the model spells it."""
    name = classes[record.label]
    if name not in trained:
        name = next((other for other in trained if fold_name(other) == fold_name(name)), name)
    start, stop = record.span or _WHOLE
    return Segment(start, min(stop, end), name)


def _name(records: Sequence[Record]) -> str:
    return records[0].id.rpartition("@")[0] or records[0].id


def _gaps_are_unlabelled(config: Mapping[str, Any]) -> bool:
    return bool(config.get("gaps") == "unlabelled")
