"""The backbone for an extractor's features, which passes them on to the head."""

from collections.abc import Sequence
from typing import ClassVar

import torch

from actiontk import Backbone, Clip, Features


class FeatureSequence(Backbone):
    """Turns each view of time x views x channels into a map of channels x time. It has no weights.

    Features of time x channels have one view.

    Args:
        views: Which views to use, counted from 0. By default all.
    """

    accepts: ClassVar[type[Clip]] = Features
    axes = ("time",)
    recipe = "recipe_motion"

    def __init__(self, views: Sequence[int] | None = None) -> None:
        super().__init__()
        self.views = views

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Return a map for each view."""
        x = x.unsqueeze(2).flatten(2, -2)
        return tuple(x[:, :, view].transpose(1, 2) for view in self.views or range(x.shape[2]))
