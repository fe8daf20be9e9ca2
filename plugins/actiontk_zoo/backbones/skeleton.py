"""What the skeleton backbones share: input normalisation, and running each body on its own."""

from typing import ClassVar

import torch
from torch import nn

from actiontk import Backbone, Clip, Layout, Skeleton


class SkeletonBackbone(Backbone):
    """Runs ``blocks`` on each body, as bodies x channels x time x joints in channels-last memory.

    All empty body slots have the same features, so those are computed once a batch. That is exact in
    testing. In training, batch statistics count one empty body instead of all of them.
    """

    accepts: ClassVar[type[Clip]] = Skeleton
    axes = ("body", "time", "joint")

    def __init__(self, in_channels: int, layout: Layout) -> None:
        super().__init__()
        self.data_norm = nn.BatchNorm1d(len(layout) * in_channels)
        self.blocks = nn.Sequential()

    @staticmethod
    def hints(batch: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Return the slots to compute, and for each slot which of those results it takes."""
        filled = batch.flatten(0, 1).flatten(1).any(1)
        if filled.all():
            return ()
        computed = torch.cat([filled.nonzero()[:, 0], (~filled).nonzero()[0]])
        return computed, torch.where(filled, filled.cumsum(0) - 1, len(computed) - 1)

    def forward(
        self, x: torch.Tensor, computed: torch.Tensor | None = None, taken: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, ...]:
        """Map batch x bodies x time x joints x coordinates to batch x channels x bodies x time x joints."""
        bodies = x.flatten(0, 1)
        if computed is not None:
            bodies = bodies.index_select(0, computed)
        bodies = self.data_norm(bodies.flatten(0, 1).flatten(1)).view(bodies.shape)
        features = self.blocks(bodies.movedim(-1, 1)).movedim(1, -1)  # bodies x time x joints x channels
        if taken is not None:
            features = features.index_select(0, taken)
        return (features.unflatten(0, (-1, x.shape[1])).movedim(-1, 1),)
