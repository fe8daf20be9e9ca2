"""The answer for one clip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from actiontk.evaluation.fusion import Probabilities


@dataclass(frozen=True, eq=False)
class Prediction:
    """A probability for each class.

    Attributes:
        classes: The classes' names.
        probabilities: The fused probabilities.
        streams: Each stream's own, before fusion.
        known: False if the clip is unlike every class. ``label`` is then only the nearest.
        novelty: How unlike the training clips it is, or None if the model cannot tell.
    """

    classes: Sequence[str]
    probabilities: Probabilities
    streams: Mapping[str, Probabilities] = field(default_factory=dict)
    known: bool = True
    novelty: float | None = None

    @property
    def label(self) -> str:
        """The name of the likeliest class."""
        return self.classes[int(self.probabilities.argmax())]

    @property
    def score(self) -> float:
        """That class's probability."""
        return float(self.probabilities.max())

    def top(self, count: int = 3) -> list[tuple[str, float]]:
        """Return the likeliest classes with their probabilities."""
        order = np.argsort(-self.probabilities, kind="stable")[:count]
        return [(self.classes[index], float(self.probabilities[index])) for index in order]

    def __repr__(self) -> str:
        unknown = "" if self.known else ", known=False"
        return f"Prediction(label={self.label!r}, score={self.score:.3f}{unknown})"
