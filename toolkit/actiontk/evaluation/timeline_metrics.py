"""How well predicted segments match the true ones, by the usual measures of action segmentation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from actiontk.data.segment import Segment

OVERLAPS = (10, 25, 50)  # Intersection over union, in per cent.


@dataclass(frozen=True)
class Timeline:
    """One recording's true and predicted segments, each in order of time.

    ``seconds`` is the length that is scored: the whole recording, or only its labelled parts.
    """

    id: str
    seconds: float
    true: Sequence[Segment]
    predicted: Sequence[Segment]

    def labelled_parts(self) -> "Timeline":
        """Leave out the time between the true segments, and close the gaps that this leaves."""
        edges = np.array([(segment.start, segment.end) for segment in self.true])
        lengths = edges[:, 1] - edges[:, 0]
        closed = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])

        def moved(segments: Sequence[Segment]) -> list[Segment]:
            spans = [np.interp([item.start, item.end], edges.ravel(), closed.ravel()) for item in segments]
            pairs = zip(segments, spans, strict=True)
            return [
                replace(item, start=float(start), end=float(end))
                for item, (start, end) in pairs
                if end > start
            ]

        return Timeline(self.id, float(lengths.sum()), moved(self.true), moved(self.predicted))


def evaluate_timelines(timelines: Sequence[Timeline]) -> dict[str, Any]:
    """Return the figures over all recordings, as shares from 0 to 1 apart from the false alarms."""
    seconds = sum(timeline.seconds for timeline in timelines)
    figures: dict[str, Any] = {f"f1_{overlap}": segment_f1(timelines, overlap / 100) for overlap in OVERLAPS}
    figures["edit"] = float(np.mean([edit_score(timeline) for timeline in timelines]))
    figures["frame_accuracy"] = 1 - sum(map(_wrong_seconds, timelines)) / seconds
    figures["false_alarms_per_hour"] = sum(map(_false_alarms, timelines)) * 3600 / seconds
    figures["recordings"] = len(timelines)
    return figures


def segment_f1(timelines: Sequence[Timeline], overlap: float) -> float:
    """Return the F1 score of segments. A true one is found once, by a prediction that overlaps it enough."""
    found = sum(_found(timeline, overlap) for timeline in timelines)
    segments = sum(len(timeline.true) + len(timeline.predicted) for timeline in timelines)
    return 2 * found / segments if segments else 1.0


def edit_score(timeline: Timeline) -> float:
    """Return 1 less the Levenshtein distance between the two sequences of labels, over the longer one."""
    true = np.array([segment.label for segment in timeline.true], str)
    positions = np.arange(len(true) + 1)
    distances = positions
    for row, segment in enumerate(timeline.predicted, 1):
        substituted = distances[:-1] + (true != segment.label)
        deleted = distances[1:] + 1
        best = np.concatenate([[row], np.minimum(substituted, deleted)])
        distances = np.minimum.accumulate(best - positions) + positions  # Allows for insertions.
    return 1 - int(distances[-1]) / max(len(true), len(timeline.predicted), 1)


def _found(timeline: Timeline, overlap: float) -> int:
    found = set()
    for predicted, candidates in _overlapping(timeline):
        alike = [true for true in candidates if true.label == predicted.label]
        best = max(alike, key=predicted.overlap, default=None)
        if best is not None and predicted.overlap(best) >= overlap:
            found.add(best)
    return len(found)


def _false_alarms(timeline: Timeline) -> int:
    """Count the predicted segments during which their action never happens."""
    return sum(
        all(true.label != predicted.label for true in candidates)
        for predicted, candidates in _overlapping(timeline)
    )


def _wrong_seconds(timeline: Timeline) -> float:
    """Return the time with a wrong label, an action that was missed, or one that did not happen."""
    wrong = sum(segment.end - segment.start for segment in (*timeline.true, *timeline.predicted))
    for predicted, candidates in _overlapping(timeline):
        for true in candidates:
            # Shared time has been counted twice. It is right if the labels agree, and else wrong once.
            wrong -= predicted.shared_seconds(true) * (2 if true.label == predicted.label else 1)
    return wrong


def _overlapping(timeline: Timeline) -> list[tuple[Segment, list[Segment]]]:
    """Pair each predicted segment with the true ones that share time with it."""
    starts = np.array([true.start for true in timeline.true])
    latest_ends = np.maximum.accumulate(np.array([true.end for true in timeline.true]))
    pairs = []
    for predicted in timeline.predicted:
        first = int(np.searchsorted(latest_ends, predicted.start, "right"))
        stop = int(np.searchsorted(starts, predicted.end, "left"))
        near = timeline.true[first:stop]
        pairs.append((predicted, [true for true in near if predicted.shared_seconds(true) > 0]))
    return pairs
