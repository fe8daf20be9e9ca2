"""The two halves of a model: a backbone and a head."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import nn

from actiontk.data.clips import Clip, Video

VIDEO_AXES = ("time", "height", "width")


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
        mean: For video, each colour's mean (0 to 255) in the data of its weights. By default ImageNet's.
        std: Likewise, each colour's standard deviation.
        bf16_on_cpu: It may train in bf16 on a CPU by default. torch's convolutions give wrong gradients there
            on a map that is narrower than the kernel, so a backbone has to say that it avoids that case.
    """

    accepts: ClassVar[type[Clip]]
    axes: ClassVar[tuple[str, ...]] = VIDEO_AXES
    recipe: ClassVar[str | None] = None
    bf16_on_cpu: ClassVar[bool] = False
    mean: tuple[float, ...] = (123.675, 116.28, 103.53)
    std: tuple[float, ...] = (58.395, 57.12, 57.375)

    def normalize(self, batch: torch.Tensor) -> torch.Tensor:
        """Turn a batch, as the loader stacks it, into the input of ``forward``.

        Video is standardised, and becomes batch x 3 x time x height x width in channels-last memory.
        """
        if not issubclass(self.accepts, Video):
            return batch
        rows = batch.flatten(-2).float()  # Whole rows fill a processor's vectors, and three colours do not.

        def along_row(colours: Sequence[float]) -> torch.Tensor:
            pixel = torch.stack([rows.new_full((), value) for value in colours])  # Made on the device.
            return pixel.repeat(batch.shape[-2])

        rows.sub_(along_row(self.mean)).div_(along_row(self.std))
        return rows.view(batch.shape).movedim(-1, 1)

    @staticmethod
    def hints(batch: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Work out further arguments for ``forward`` while a batch is still on the host.

        This is for whatever would make the host wait for the device. ``forward`` must also work without them.
        """
        return ()

    def common_rows(self, *hints: torch.Tensor) -> torch.Tensor | None:
        """Mark the computed rows that stand for many, such as the one empty body, given a batch's hints.

        When several processes divide a batch, such a row counts once in its statistics.
        """
        return None

    def precompute(self, blank: torch.Tensor) -> None:
        """Work out what saves time in a bundle, which has no hints. ``blank`` is a batch of zeros."""

    @staticmethod
    def recorded_options(options: Mapping[str, Any]) -> dict[str, Any]:
        """Return further options for a run to record, so that its checkpoint needs no original file."""
        return {}

    def layers_by_depth(self) -> Sequence[nn.Module]:
        """Return the layers from the input to the output, for layer-wise decay of the learning rate."""
        return ()

    @staticmethod
    def convert(weights: Mapping[str, torch.Tensor], config: Mapping[str, Any]) -> Converted | None:
        """Translate another toolkit's weights and config for ``import``, if they are this backbone's."""
        return None

    def freeze_loaded(self) -> None:
        """Stop training the weights that the options ask to keep, when they come from ``load_from``."""

    def fetch_pretrained(self) -> None:
        """Find or download the files for ``load_pretrained``. It is called before any clip is read."""

    def load_pretrained(self) -> None:
        """Replace the fresh weights by pretrained ones, if the options ask for any.

        It is called only when training starts from nothing, so a checkpoint never needs the original file.
        """


class Head(nn.Module):
    """Turns a backbone's feature maps into logits.

    The constructor is given ``features``, a ``MapShape`` for each map, and ``num_classes``. A head that has
    a method ``loss(logits, labels)`` is trained with it.

    Attributes:
        axes: The axes that the maps must have, or None for any.
        fixed_size: It works only at the input size that it was built for.
        task: The task that ``compose`` gives it.
    """

    axes: ClassVar[tuple[str, ...] | None] = None
    fixed_size: ClassVar[bool] = False
    task: ClassVar[str] = "clip"
