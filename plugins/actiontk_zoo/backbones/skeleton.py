"""What the skeleton backbones share: input normalisation, stages of blocks, and running each body alone."""

from collections.abc import Sequence
from typing import ClassVar, Self

import torch
from torch import nn
from torch.nn import functional

from actiontk import Backbone, Clip, Layout, Skeleton
from actiontk.utils import at_least
from actiontk_zoo.layers.conv import is_inference, is_unmodified
from actiontk_zoo.layers.graph import spatial_partitions
from actiontk_zoo.layers.non_local import NonLocal
from actiontk_zoo.layers.temporal import shortcut


class GraphBlock(nn.Module):
    """A layer over the joints, a layer over time, and residual connections around the first and both."""

    def __init__(
        self, graph: nn.Module, graph_shortcut: nn.Module | None, temporal: nn.Module, skip: nn.Module | None
    ) -> None:
        super().__init__()
        self.graph = graph
        self.graph_shortcut = graph_shortcut
        self.temporal = temporal
        self.shortcut = skip

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map bodies x channels x time x joints to the same axes."""
        out = self.graph(x)
        if self.graph_shortcut is not None:
            out += self.graph_shortcut(x)
        out = self.temporal(functional.relu_(out))
        if self.shortcut is not None:
            out += self.shortcut(x)
        return functional.relu_(out)


def stage_blocks(width: int, depths: Sequence[int]) -> list[tuple[int, int]]:
    """Return each block's channels and stride. A later stage doubles the channels and halves the frames."""
    at_least(1, width=width, depths=min(depths, default=0))
    return [
        (width * 2**stage, 2 if stage > 0 and position == 0 else 1)
        for stage, depth in enumerate(depths)
        for position in range(depth)
    ]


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
        self,
        in_channels: int,
        layout: Layout,
        blocks: Sequence[tuple[int, int]],
        non_local: Sequence[int] = (),
        body_slots: int | None = None,
    ) -> None:
        super().__init__()
        at_least(1, blocks=min(map(min, blocks)), body_slots=1 if body_slots is None else body_slots)
        if not all(1 <= place <= len(blocks) for place in non_local):
            raise ValueError(f"non_local must name blocks from 1 to {len(blocks)}, not {tuple(non_local)}")
        self.body_slots = body_slots
        self.data_norm = nn.BatchNorm1d((body_slots or 1) * len(layout) * in_channels)
        self.blocks = nn.Sequential()
        partitions = spatial_partitions(layout)
        for number, (out_channels, stride) in enumerate(blocks, 1):
            block = GraphBlock(
                self.graph_layer(in_channels, out_channels, partitions),
                shortcut(in_channels, out_channels) if self.graph_residual else None,
                self.temporal_layer(out_channels, stride),
                shortcut(in_channels, out_channels, stride) if number > 1 else None,
            )
            self.blocks.append(block)
            for _ in range(list(non_local).count(number)):
                self.blocks.append(NonLocal(out_channels))
            in_channels = out_channels
        self._empty: tuple[object, torch.Tensor] | None = None
        self._precomputed: tuple[int, torch.Tensor] | None = None  # An empty body's frames and features.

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
        first_empty = (~filled).nonzero()[0]
        computed = torch.cat([filled.nonzero()[:, 0], first_empty])
        taken = torch.where(filled, filled.cumsum(0) - 1, len(computed) - 1)
        return computed, taken

    def common_rows(self, *hints: torch.Tensor) -> torch.Tensor | None:
        """Mark the empty body, which is computed last."""
        if not hints or self.body_slots:
            return None
        computed = hints[0]
        return torch.arange(len(computed), device=computed.device) == len(computed) - 1

    def precompute(self, blank: torch.Tensor) -> None:
        """Keep the features of an empty body as long as the training clips, if they have several bodies."""
        if blank.shape[1] > 1 and not self.body_slots:
            self._precomputed = blank.shape[2], self._features(blank[0, :1]).detach()

    def train(self, mode: bool = True) -> Self:
        """Forget the empty body's features, since the weights may change."""
        self._empty = None
        return super().train(mode)

    def forward(
        self, x: torch.Tensor, computed: torch.Tensor | None = None, taken: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, ...]:
        """Map batch x bodies x time x joints x coordinates to batch x channels x bodies x time x joints."""
        bodies = x.flatten(0, 1)
        if self.body_slots:  # Each slot has its own statistics, so empty bodies differ.
            features = self._run_blocks(self._normalize_slots(x).flatten(0, 1))
        elif self._precomputed:
            features = self._features_unless_precomputed(bodies, *self._precomputed)
        elif computed is None or taken is None:
            features = self._features(bodies)
        elif is_inference(self) and len(computed) > 1 and all(map(is_unmodified, self.modules())):
            filled = self._features(bodies.index_select(0, computed[:-1]))
            empty = self._empty_features(bodies[:1])
            features = torch.cat([filled, empty]).index_select(0, taken)
        else:
            features = self._features(bodies.index_select(0, computed)).index_select(0, taken)
        return (features.unflatten(0, (-1, x.shape[1])).movedim(-1, 1),)

    def _normalize_slots(self, x: torch.Tensor) -> torch.Tensor:
        if x.shape[1] != self.body_slots:
            raise ValueError(f"body_slots is {self.body_slots}, but the clips have {x.shape[1]} bodies")
        scenes = x.transpose(1, 2)  # batch x time x bodies x joints x coordinates
        out: torch.Tensor = self.data_norm(scenes.flatten(0, 1).flatten(1))
        return out.view(scenes.shape).transpose(1, 2).contiguous()

    def _features(self, bodies: torch.Tensor) -> torch.Tensor:
        poses = bodies.flatten(0, 1).flatten(1)
        return self._run_blocks(self.data_norm(poses).view(bodies.shape))

    def _features_unless_precomputed(
        self, bodies: torch.Tensor, frames: int, empty: torch.Tensor
    ) -> torch.Tensor:
        """Skip the empty bodies in a clip of so many frames. It has no branch, so it can be exported."""
        is_other_length = torch.scalar_tensor(bodies.shape[1]) != frames
        is_first = torch.arange(bodies.shape[0]) == 0  # So that there is always one to compute.
        needed = (bodies.flatten(1).abs().amax(1) > 0) | is_other_length | is_first
        rows = needed.nonzero()[:, 0]
        torch._check(rows.shape[0] > 0)
        features = self._features(bodies.index_select(0, rows))
        # At another length it is never taken, and only has to fit.
        empty = empty.index_select(1, torch.arange(features.shape[1]) % empty.shape[1])
        return torch.cat([empty, features]).index_select(0, needed.cumsum(0) * needed)

    def _run_blocks(self, bodies: torch.Tensor) -> torch.Tensor:
        """Map bodies x time x joints x coordinates to bodies x time x joints x channels."""
        out: torch.Tensor = self.blocks(bodies.movedim(-1, 1))
        return out.movedim(1, -1)

    def _empty_features(self, like: torch.Tensor) -> torch.Tensor:
        """Return an empty body's features, which are kept until the weights or the input's form change."""
        versions = [value._version for value in (*self.parameters(), *self.buffers())]
        key = like.shape, like.device, like.dtype, torch.is_autocast_enabled(like.device.type), versions
        if self._empty is None or self._empty[0] != key:
            self._empty = key, self._features(torch.zeros_like(like))
        return self._empty[1]
