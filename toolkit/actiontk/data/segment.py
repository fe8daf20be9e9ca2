"""A labelled stretch of a recording."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Segment:
    """An action from ``start`` to ``end`` seconds. ``score`` is the highest probability that it was given."""

    start: float
    end: float
    label: str
    score: float = 1.0

    def shared_seconds(self, other: "Segment") -> float:
        """Return the time that both cover."""
        return max(0.0, min(self.end, other.end) - max(self.start, other.start))

    def overlap(self, other: "Segment") -> float:
        """Return the intersection over the union."""
        return self.shared_seconds(other) / (max(self.end, other.end) - min(self.start, other.start))
