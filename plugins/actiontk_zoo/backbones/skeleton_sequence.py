"""A skeleton backbone that passes each frame's values on to the head."""

from typing import ClassVar

import torch

from actiontk import Backbone, Clip, Skeleton
from actiontk.utils import at_least


class SkeletonSequence(Backbone):
    """Turns a skeleton into a map over time, with a channel for each value of a joint. It has no weights.

    Args:
        bodies: How many bodies to use, starting with the main one.
    """

    accepts: ClassVar[type[Clip]] = Skeleton
    axes = ("time",)

    def __init__(self, bodies: int = 1) -> None:
        super().__init__()
        at_least(1, bodies=bodies)
        self.bodies = bodies

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Map batch x bodies x time x joints x values to batch x channels x time."""
        return (x[:, : self.bodies].movedim(2, -1).flatten(1, -2),)
