"""The two halves of a model, and the record of shapes that passes between them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import nn

from actiontk.data.clips import Clip

VIDEO_AXES = ("time", "height", "width")


@dataclass(frozen=True)
class MapShape:
    """A feature map's channels, and its size along the backbone's axes."""

    channels: int
    size: tuple[int, ...]


@dataclass(frozen=True)
class Converted:
    """Another toolkit's model: the config of a stream that holds it, and its weights under our names."""

    config: Mapping[str, Any]
    weights: Mapping[str, torch.Tensor]
    num_classes: int


class Backbone(nn.Module):
    """Turns a batch of clips into a tuple of feature maps, each batch x channels x ``axes``.

    The constructor is given ``in_channels`` and ``layout`` if it names them.

    Attributes:
        accepts: The type of clip that it reads.
        axes: The names of the maps' axes after the channels.
        recipe: The packaged config that ``compose`` starts from; by default ``recipe_<kind of clip>``.
        bf16_on_cpu: It may train in bf16 on a CPU by default. torch's convolutions give wrong gradients there
            on a map that is narrower than the kernel, so a backbone has to say that it avoids that case.
    """

    accepts: ClassVar[type[Clip]]
    axes: ClassVar[tuple[str, ...]] = VIDEO_AXES
    recipe: ClassVar[str | None] = None
    bf16_on_cpu: ClassVar[bool] = False

    @staticmethod
    def hints(batch: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Work out further arguments for ``forward`` while a batch is still on the host.

        This is for whatever would make the host wait for the device. ``forward`` must also work without them.
        """
        return ()

    @staticmethod
    def convert(weights: Mapping[str, torch.Tensor], config: Mapping[str, Any]) -> Converted | None:
        """Translate another toolkit's weights and config for ``import``, if they are this backbone's."""
        return None

    def load_pretrained(self) -> None:
        """Replace the fresh weights by pretrained ones, if the options ask for any.

        It is called only when training starts from nothing, so a checkpoint never needs the original file.
        """


class Head(nn.Module):
    """Turns a backbone's feature maps into logits.

    The constructor is given ``features``, a ``MapShape`` for each map, and ``num_classes``.

    Attributes:
        axes: The axes that the maps must have, or None for any.
        fixed_size: It works only at the input size that it was built for.
    """

    axes: ClassVar[tuple[str, ...] | None] = None
    fixed_size: ClassVar[bool] = False
