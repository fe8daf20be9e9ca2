"""From the probabilities of consecutive moments to timed segments, in constant memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from actiontk.data.segment import Segment
from actiontk.evaluation.fusion import Probabilities

# The log-likelihood that a change of label must gain. A typical action lasts 16 moments.
_CHANGE_COST = 6.0


class _Stretch(NamedTuple):
    label: int
    start: float
    score: float


class MomentDecoder:
    """Finds the likeliest labels when each change has a cost: the Viterbi algorithm, run as moments arrive.

    The class after ``classes`` is "no action". A segment that never reaches ``threshold`` is left out.
    """

    def __init__(self, classes: Sequence[str], threshold: float) -> None:
        self._classes, self._threshold = classes, threshold
        self.restart()

    def restart(self) -> None:
        """Forget the moments so far."""
        # For each label, the best labelling so far that ends in it, and its log-likelihood.
        self._paths: list[list[_Stretch]] = []
        self._totals = np.zeros(len(self._classes) + 1)
        self._end = 0.0

    def add(self, start: float, end: float, probabilities: Probabilities) -> list[Segment]:
        """Take the next moment. Return the segments that no later moment can change."""
        best = int(self._totals.argmax())
        after_change = self._totals[best] - _CHANGE_COST
        paths = []
        for label, score in enumerate(probabilities.tolist()):
            if not self._paths:
                paths.append([_Stretch(label, start, score)])
            elif self._totals[label] < after_change:
                paths.append([*self._paths[best], _Stretch(label, start, score)])
            else:
                *earlier, last = self._paths[label]
                paths.append([*earlier, last._replace(score=max(last.score, score))])
        self._totals = np.maximum(self._totals, after_change) + np.log(np.maximum(probabilities, 1e-9))
        self._paths, self._end = paths, end
        return self._agreed()

    def finish(self) -> list[Segment]:
        """Return the remaining segments, after the last moment."""
        if not self._paths:
            return []
        path = self._paths[int(self._totals.argmax())]
        ends = [*(stretch.start for stretch in path[1:]), self._end]
        return [
            segment
            for stretch, end in zip(path, ends, strict=True)
            for segment in self._segment(stretch, end)
        ]

    def _agreed(self) -> list[Segment]:
        """Remove and return the first stretches, for as long as every path has the same one."""
        segments = []
        while all(len(path) > 1 for path in self._paths):
            firsts = {(path[0], path[1].start) for path in self._paths}
            if len(firsts) > 1:
                break
            segments += self._segment(*firsts.pop())
            self._paths = [path[1:] for path in self._paths]
        return segments

    def _segment(self, stretch: _Stretch, end: float) -> list[Segment]:
        if stretch.label == len(self._classes) or stretch.score < self._threshold:
            return []
        return [Segment(stretch.start, end, self._classes[stretch.label], stretch.score)]
