"""From the probabilities of overlapping windows to timed segments, in constant memory."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from actiontk.data.segment import Segment
from actiontk.evaluation.fusion import Probabilities

TOLERANCE = 0.002  # Seconds. Times that differ by less are the same, since files round them.


class _Window(NamedTuple):
    start: float
    end: float
    probabilities: Probabilities | None
    known: bool


class Segmenter:
    """Gives each moment the class with the highest mean probability over the windows that contain it.

    A moment has no action if none of those windows gives that class ``threshold``, if most show nobody, or if
    all are unlike every class. A change that lasts less than ``shortest`` seconds is ignored.
    """

    def __init__(self, classes: Sequence[str], threshold: float, shortest: float) -> None:
        self._classes, self._threshold, self._shortest = classes, threshold, shortest
        self._windows: deque[_Window] = deque()
        self._first = self._settled = 0.0  # The moments between these are labelled.
        self._current: Segment | None = None
        self._candidate: Segment | None = None  # What may be about to follow it.

    def add(
        self, start: float, end: float, probabilities: Probabilities | None, known: bool = True
    ) -> list[Segment]:
        """Take the next window, with None if it shows nobody. Return the segments that are now complete."""
        if not self._windows:
            self._first = self._settled = start
        finished = self._settle(start)
        self._windows.append(_Window(start, end, probabilities, known))
        return finished

    def finish(self) -> list[Segment]:
        """Return the remaining segments, after the last window."""
        finished = self._settle(self._windows[-1].end) if self._windows else []
        is_brief = self._settled - self._first < self._shortest  # Then nothing could have lasted.
        last = self._candidate if is_brief else self._current
        return [*finished, last] if last else finished

    def _settle(self, until: float) -> list[Segment]:
        """Label the time up to ``until``, which no later window contains."""
        finished = []
        while self._settled < until:
            end = min(until, self._windows[0].end) if self._windows else until
            finished += self._advance(self._labelled(self._settled, end), end)
            self._settled = end
            while self._windows and self._windows[0].end <= end + TOLERANCE:
                self._windows.popleft()
        return finished

    def _labelled(self, start: float, end: float) -> Segment | None:
        rows = np.array([item.probabilities for item in self._windows if item.probabilities is not None])
        if 2 * len(rows) <= len(self._windows) or not any(item.known for item in self._windows):
            return None
        best = int(rows.mean(0).argmax())
        score = float(rows[:, best].max())
        return Segment(start, end, self._classes[best], score) if score >= self._threshold else None

    def _advance(self, piece: Segment | None, now: float) -> list[Segment]:
        if piece and (longer := _extended(self._current, piece)):
            self._current, self._candidate = longer, None
            return []
        self._candidate = piece and (_extended(self._candidate, piece) or piece)
        finished, lasting = [], self._shortest - TOLERANCE
        if self._current and now - self._current.end >= lasting:
            finished, self._current = [self._current], None
        if self._candidate and now - self._candidate.start >= lasting:
            self._current, self._candidate = self._candidate, None
        return finished


def _extended(segment: Segment | None, piece: Segment) -> Segment | None:
    if segment is None or segment.label != piece.label:
        return None
    return replace(segment, end=piece.end, score=max(segment.score, piece.score))
