"""What the skeleton backbones share: input normalisation, stages of blocks, and running each body alone."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import nn
from torch.nn import functional
from typing_extensions import Self

from actiontk import Backbone, Clip, Layout, Skeleton
from actiontk.utils import at_least
from actiontk_zoo.layers.conv import inferring
from actiontk_zoo.layers.graph import spatial_partitions
from actiontk_zoo.layers.non_local import NonLocal
from actiontk_zoo.layers.temporal import shortcut


class GraphBlock(nn.Module):
    """A layer over the joints, a layer over time, and residual connections around the first and both."""

    def __init__(
        self, graph: nn.Module, graph_shortcut: nn.Module | None, temporal: nn.Module, skip: nn.Module | None
    ) -> None:
        super().__init__()
        self.graph, self.graph_shortcut, self.temporal, self.shortcut = graph, graph_shortcut, temporal, skip

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map bodies x channels x time x joints to the same axes."""
        y = self.graph(x)
        y = self.temporal(functional.relu_(y.add_(self.graph_shortcut(x)) if self.graph_shortcut else y))
        return functional.relu_(y.add_(self.shortcut(x)) if self.shortcut else y)


class SkeletonBackbone(Backbone):
    """Runs blocks on each body, as bodies x channels x time x joints in channels-last memory.

    All empty body slots have the same features, so those are computed once a batch, and at inference only
    once. That is exact in testing. In training, batch statistics count one empty body instead of all of them.

    Attributes:
        graph_residual: The layer over the joints has a residual connection of its own.
    """

    accepts: ClassVar[type[Clip]] = Skeleton
    axes = ("body", "time", "joint")
    bf16_on_cpu = True
    graph_residual: ClassVar[bool] = False

    def __init__(
        self, in_channels: int, layout: Layout, width: int, depths: Sequence[int], non_local: Sequence[int]
    ) -> None:
        super().__init__()
        at_least(1, width=width, depths=min(depths, default=0))
        if not all(1 <= place <= sum(depths) for place in non_local):
            raise ValueError(f"non_local must name blocks from 1 to {sum(depths)}, not {tuple(non_local)}")
        self.data_norm = nn.BatchNorm1d(len(layout) * in_channels)
        self.blocks = nn.Sequential()
        partitions = spatial_partitions(layout)
        widths = [width << stage for stage, depth in enumerate(depths) for _ in range(depth)]
        for number, (before, after) in enumerate(zip([in_channels, *widths], widths, strict=False), 1):
            stride = 2 if number > 1 and before != after else 1
            block = GraphBlock(
                self.graph_layer(before, after, partitions),
                shortcut(before, after) if self.graph_residual else None,
                self.temporal_layer(after, stride),
                shortcut(before, after, stride) if number > 1 else None,
            )
            self.blocks.append(block)
            for _ in range(list(non_local).count(number)):
                self.blocks.append(NonLocal(after))
        self._empty: tuple[object, torch.Tensor] | None = None

    def graph_layer(self, in_channels: int, out_channels: int, partitions: torch.Tensor) -> nn.Module:
        """Return a block's layer over the joints, with its normalisation."""
        raise NotImplementedError

    def temporal_layer(self, channels: int, stride: int) -> nn.Module:
        """Return a block's layer over time, with its normalisation."""
        raise NotImplementedError

    @staticmethod
    def hints(batch: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Return the slots to compute, an empty one last, and for each slot which result it takes."""
        filled = batch.flatten(0, 1).flatten(1).any(1)
        if filled.all():
            return ()
        computed = torch.cat([filled.nonzero()[:, 0], (~filled).nonzero()[0]])
        return computed, torch.where(filled, filled.cumsum(0) - 1, len(computed) - 1)

    def train(self, mode: bool = True) -> Self:
        """Forget the empty body's features, since the weights may change."""
        self._empty = None
        return super().train(mode)

    def forward(
        self, x: torch.Tensor, computed: torch.Tensor | None = None, taken: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, ...]:
        """Map batch x bodies x time x joints x coordinates to batch x channels x bodies x time x joints."""
        bodies = x.flatten(0, 1)
        if computed is None or taken is None:
            features = self._features(bodies)
        elif inferring(self) and not torch.compiler.is_compiling() and len(computed) > 1:
            filled = self._features(bodies.index_select(0, computed[:-1]))
            features = torch.cat([filled, self._empty_features(bodies[:1])]).index_select(0, taken)
        else:
            features = self._features(bodies.index_select(0, computed)).index_select(0, taken)
        return (features.unflatten(0, (-1, x.shape[1])).movedim(-1, 1),)

    def _features(self, bodies: torch.Tensor) -> torch.Tensor:
        bodies = self.data_norm(bodies.flatten(0, 1).flatten(1)).view(bodies.shape)
        features: torch.Tensor = self.blocks(bodies.movedim(-1, 1))
        return features.movedim(1, -1)  # bodies x time x joints x channels

    def _empty_features(self, like: torch.Tensor) -> torch.Tensor:
        edits = [value._version for value in (*self.parameters(), *self.buffers())]
        key = like.shape, like.device, like.dtype, torch.is_autocast_enabled(like.device.type), edits
        if self._empty is None or self._empty[0] != key:
            self._empty = key, self._features(torch.zeros_like(like))
        return self._empty[1]
