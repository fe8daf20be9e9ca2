"""Hide parts of a clip, and score what is left through each stream's own preprocessing.

Parts are hidden in the clip that the page plays. So no crop, sampler or change of bodies has to be undone.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from actiontk.data.clips import Clip, Skeleton
from actiontk.inference.stream import Stream
from actiontk.loading.follower import Results
from actiontk.report.parts import Mask, Parts
from actiontk.report.scorers import Rows

_TINY = 1e-30


@dataclass
class Occlusion:
    """A clip's parts, and the streams that read them.

    Attributes:
        clip: The clip as the data set gives it.
        parts: Its parts, or those of the skeleton that an extractor found in it.
        origin: In the second case, that extraction's settings.
        found: Skeletons that extractors found in the whole clip. They are not looked for again, so a crop
            around the person stays where it was.
    """

    clip: Clip
    parts: Parts
    origin: str | None
    found: Results
    streams: dict[str, Stream] = field(default_factory=dict)

    @cached_property
    def trials(self) -> dict[str, Rows]:
        """Each stream's probabilities with nothing hidden, and then without each part in turn."""
        present = self.parts.present
        masks = np.zeros((1 + present.sum(), *present.shape), bool)
        for mask, (row, column) in zip(masks[1:], np.argwhere(present), strict=True):
            mask[row, column] = True
        results = [self.without(mask, self.streams) for mask in masks]
        return {name: np.concatenate([result[name] for result in results]) for name in self.streams}

    def without(self, hidden: Mask, names: Iterable[str]) -> dict[str, Rows]:
        """Return a row of probabilities from each of these streams. They share what they extract."""
        clip, extracted = self.clip, dict(self.found)
        if self.origin:
            extracted[self.origin] = self.parts.without(hidden)
        else:
            clip = self.parts.without(hidden)
        streams = {name: self.streams[name] for name in names}
        return {name: own.probabilities(own.prepare(clip, extracted))[None] for name, own in streams.items()}


def skeletons_found(clip: Clip, extracted: Results) -> Results:
    """Return those of a clip's extracted results that are estimated poses."""
    if isinstance(clip, Skeleton):
        return {}
    return {settings: result for settings, result in extracted.items() if isinstance(result, Skeleton)}


def log_odds(probabilities: NDArray[np.floating], label: int) -> NDArray[np.float64]:
    """Return a class's log-odds in each row. Unlike a probability, they still move when a model is sure."""
    rows = probabilities.astype(np.float64)
    others = np.delete(rows, label, axis=1).sum(1)
    odds = (rows[:, label] + _TINY) / (others + _TINY)
    return np.asarray(np.log(odds))
