"""A skeleton backbone without weights, for little data and noisy, estimated poses."""

from collections.abc import Sequence
from itertools import combinations
from typing import ClassVar

import torch

from actiontk import Backbone, Clip, Layout, Skeleton
from actiontk.utils import suggest

_TINY = 1e-6
_SHORT = 0.1  # A gap below this share of the body's size has no clear direction.


class PoseDescriptors(Backbone):
    """Four maps over time for the first body: its joints' positions, velocities, distances and directions.

    None depends on where the body is or how large it looks. A third coordinate counts only in directions.

    Args:
        joints: The names of the joints to use, with both of each left and right pair. By default all.
        mirror: Make the maps the same for a clip and its mirror image, which halves what there is to learn.
            Turn it off if this stream must tell left from right.
    """

    accepts: ClassVar[type[Clip]] = Skeleton
    axes = ("time",)
    recipe = "recipe_pose"

    def __init__(
        self, in_channels: int, layout: Layout, joints: Sequence[str] | None = None, mirror: bool = True
    ) -> None:
        super().__init__()
        if in_channels not in (2, 3):
            raise ValueError(f"it needs joints of 2 or 3 coordinates, not {in_channels}")
        for name in joints or ():
            if name not in layout.joints:
                raise ValueError(f"{layout.name} has no joint {name!r}. {suggest(name, layout.joints)}")
        self.joints = [layout.joints.index(name) for name in joints or layout.joints]
        if len(self.joints) < 2:
            raise ValueError("it needs at least two joints")
        self.mirrored_joints = layout.mirrored[self.joints].tolist()
        self.mirror = mirror
        self.starts, self.ends = map(list, zip(*combinations(range(len(self.joints)), 2), strict=True))

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Map batch x bodies x time x joints x coordinates to maps of batch x channels x time."""
        maps = self._describe(x[:, 0, :, self.joints])
        if self.mirror:
            swapped = x[:, 0, :, self.mirrored_joints]
            others = self._describe(torch.cat([-swapped[..., :1], swapped[..., 1:]], dim=-1))
            pairs = zip(maps, others, strict=True)
            maps = [torch.cat([torch.maximum(*pair), torch.minimum(*pair)], dim=-1) for pair in pairs]
        return tuple(values.flatten(2).transpose(1, 2) for values in maps)

    def _describe(self, body: torch.Tensor) -> list[torch.Tensor]:
        """Map batch x time x joints x coordinates to tensors of batch x time x joints or pairs x values."""
        gaps = body[:, :, self.starts] - body[:, :, self.ends]
        distances = _length(gaps[..., :2])
        size = distances.mean((1, 2), keepdim=True) + _TINY
        flat = body[..., :2] / size
        positions = flat - flat.mean(2, keepdim=True)
        padded = torch.cat([flat[:, :1], flat, flat[:, -1:]], dim=1)
        velocities = (padded[:, 2:] - padded[:, :-2]) / 2
        root_speeds = (
            _length(velocities) + _TINY
        ).sqrt()  # The root keeps a jittering joint from dominating.
        return [
            positions,
            torch.cat([velocities / root_speeds, root_speeds], dim=-1),
            torch.tanh(distances / size / 2),
            gaps / (_length(gaps) + _SHORT * size),
        ]


def _length(vectors: torch.Tensor) -> torch.Tensor:
    return vectors.square().sum(-1, keepdim=True).sqrt()
