"""From prepared clips to batches."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Dataset, Sampler

from actiontk.data.cache import PreparedClips, Shape

Hints = Callable[[torch.Tensor], tuple[torch.Tensor, ...]]
Draw = tuple[int, tuple[int, int] | None]  # A clip's index and, in training, the seed and the epoch.
Sample = tuple[NDArray[Any], int, int]


class Batch(NamedTuple):
    """Clips of one size. A NamedTuple, since mmengine leaves a dataclass on the host."""

    inputs: torch.Tensor  # clips x views x the clip's own axes
    hints: tuple[torch.Tensor, ...]  # See Backbone.hints.
    labels: torch.Tensor
    indices: torch.Tensor


class Samples(Dataset[Sample]):
    """The clips of one split, as a model sees them.

    A plain torch data set, since mmengine's swaps a sample that fails for a random other one.
    """

    def __init__(
        self, clips: PreparedClips, labels: Sequence[int], classes: Sequence[str], hints: Hints
    ) -> None:
        self.clips = clips
        self.labels = np.asarray(labels, np.int64)
        self.metainfo = {"classes": list(classes)}  # mmengine hands this to metrics and hooks.
        self.hints = hints

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, draw: Draw) -> Sample:
        index, seed = draw
        # Randomness depends on the seed, the epoch and the clip, and not on workers or on a resume.
        rng = np.random.default_rng([*seed, 1, index]) if seed else None
        return self.clips.pipeline.finish(self.clips[index], rng), self.labels[index], index

    def collate(self, samples: Sequence[Sample]) -> Batch:
        """Stack samples into a batch."""
        inputs, labels, indices = (torch.from_numpy(np.stack(part)) for part in zip(*samples, strict=True))
        inputs = inputs.contiguous()
        return Batch(inputs, self.hints(inputs.flatten(0, 1)), labels, indices)


class SizeGroupedBatches(Sampler[list[Draw]]):
    """Batches in which all clips have one shape, so that none is padded. A seed shuffles them.

    Each clip is used once an epoch. The batches of a group are about equal, so no last batch is so small
    that it upsets batch normalisation.
    """

    def __init__(self, shapes: Sequence[Shape], batch_size: int, seed: int | None = None) -> None:
        groups = defaultdict(list)
        for index, shape in enumerate(shapes):
            groups[shape].append(index)
        self._groups = [(np.array(group), math.ceil(len(group) / batch_size)) for group in groups.values()]
        self._seed = seed
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch whose order and augmentations come next."""
        self._epoch = epoch

    def __len__(self) -> int:
        return sum(count for _, count in self._groups)

    def __iter__(self) -> Iterator[list[Draw]]:
        seed = None if self._seed is None else (self._seed, self._epoch)
        arrange: Callable[[Any], Any] = np.random.default_rng(seed).permutation if seed else np.asarray
        batches = [batch for group, count in self._groups for batch in np.array_split(arrange(group), count)]
        for position in arrange(np.arange(len(batches))):
            yield [(index, seed) for index in batches[position].tolist()]
