"""A batch of clips."""

from collections.abc import Callable
from typing import NamedTuple

import torch

Hints = Callable[[torch.Tensor], tuple[torch.Tensor, ...]]


class Batch(NamedTuple):
    """Clips of one size. A NamedTuple, since torch and mmengine neither pin nor move a dataclass."""

    inputs: torch.Tensor  # clips x views x the clip's own axes
    hints: tuple[torch.Tensor, ...]  # See Backbone.hints.
    labels: torch.Tensor
    indices: torch.Tensor
    mixed_labels: torch.Tensor | None = None  # After Mixup or CutMix, those of the clips that were mixed in,
    mixed_share: float = 0.0  # and their share of each input.

    def to(self, device: torch.device) -> "Batch":
        """Start copying what a model needs to its device, without waiting."""

        def move(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.to(device, non_blocking=True)

        return self._replace(
            inputs=move(self.inputs),
            hints=tuple(map(move, self.hints)),
            labels=move(self.labels),
            mixed_labels=None if self.mixed_labels is None else move(self.mixed_labels),
        )

    def split(self, parts: int, hints: Hints) -> list[tuple["Batch", float]]:
        """Divide the batch evenly. Return each part with its share of the clips.

        All processes must run as many parts, so a part without a clip repeats one, with a share of 0.
        """
        if parts == 1:
            return [(self, 1.0)]
        clips = len(self.inputs)
        size, larger = divmod(clips, parts)
        result, start = [], 0
        for number in range(parts):
            count = size + (number < larger)
            rows = slice(start, start + count) if count else slice(1)
            result.append((self._rows(rows, hints), count / clips))
            start += count
        return result

    def _rows(self, rows: slice, hints: Hints) -> "Batch":
        inputs = self.inputs[rows]
        mixed_labels = None if self.mixed_labels is None else self.mixed_labels[rows]
        own_hints = hints(inputs.flatten(0, 1))
        return Batch(inputs, own_hints, self.labels[rows], self.indices[rows], mixed_labels, self.mixed_share)
