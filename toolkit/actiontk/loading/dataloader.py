"""From prepared clips to batches."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Dataset, Sampler, get_worker_info

from actiontk.data.clip_info import Shape
from actiontk.loading.cache import ClipCache

Hints = Callable[[torch.Tensor], tuple[torch.Tensor, ...]]
Draw = tuple[int, tuple[int, int] | None]  # A clip's index and, in training, the seed and the epoch.
Sample = tuple[list[NDArray[Any]], int]  # A clip's views, and its index.


class Batch(NamedTuple):
    """Clips of one size. A NamedTuple, since torch and mmengine neither pin nor move a dataclass."""

    inputs: torch.Tensor  # clips x views x the clip's own axes
    hints: tuple[torch.Tensor, ...]  # See Backbone.hints.
    labels: torch.Tensor
    indices: torch.Tensor

    def to(self, device: torch.device) -> "Batch":
        """Start copying what a model needs to its device, without waiting."""
        inputs, labels, *hints = (
            part.to(device, non_blocking=True) for part in (self.inputs, self.labels, *self.hints)
        )
        return Batch(inputs, tuple(hints), labels, self.indices)


class ClipDataset(Dataset[Sample]):
    """The clips of one split, as a model sees them.

    A plain torch data set, since mmengine's swaps a sample that fails for a random other one.
    """

    def __init__(self, clips: ClipCache, labels: Sequence[int], classes: Sequence[str], hints: Hints) -> None:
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
        return [view.to_array() for view in self.clips.pipeline.views(self.clips[index], rng)], index

    def collate(self, samples: Sequence[Sample]) -> Batch:
        """Stack samples into a batch."""
        views = [view for own, _ in samples for view in own]
        flat = torch.from_numpy(np.empty((len(views), *views[0].shape), views[0].dtype))
        if get_worker_info():  # Left to the worker's queue, a full /dev/shm would lose the batch and hang.
            flat.share_memory_()
        np.stack(views, out=flat.numpy())  # Without out, it would keep the views' order in memory.
        indices = np.array([index for _, index in samples])
        inputs, labels = flat.unflatten(0, (len(samples), -1)), torch.from_numpy(self.labels[indices])
        return Batch(inputs, self.hints(flat), labels, torch.from_numpy(indices))


class SizeGroupedBatches(Sampler[list[Draw]]):
    """Batches in which all clips have one shape, so that none is padded. A seed shuffles them.

    Each clip is used once an epoch. The batches of a group are about equal, so no last batch is so small
    that it upsets batch normalisation. ``ranks`` processes divide each batch, so their number does not change
    the steps that training takes. A clip whose shape is ``()`` is left out.
    """

    def __init__(
        self, shapes: Sequence[Shape], batch_size: int, seed: int | None = None, rank: int = 0, ranks: int = 1
    ) -> None:
        groups = defaultdict(list)
        for index, shape in enumerate(shapes):
            if shape:
                groups[shape].append(index)
        self._groups = [(np.array(group), math.ceil(len(group) / batch_size)) for group in groups.values()]
        self._seed, self._rank, self._ranks = seed, rank, ranks
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch whose order and augmentations come next."""
        seed = self._draw_seed = None if self._seed is None else (self._seed, epoch)
        arrange: Callable[[Any], Any] = np.random.default_rng(seed).permutation if seed else np.asarray
        batches = [batch for group, count in self._groups for batch in np.array_split(arrange(group), count)]
        self._shares: list[NDArray[np.intp]] = []
        self.weights: list[float] = []  # With these, the processes' mean loss is that of the whole batch.
        for position in arrange(np.arange(len(batches))):
            batch = batches[position]
            share = batch[self._rank :: self._ranks]
            # In training all processes step together, so one without a clip repeats another's at no weight.
            if len(share) or seed:
                self._shares.append(share if len(share) else batch[:1])
                self.weights.append(len(share) * self._ranks / len(batch))

    def __len__(self) -> int:
        return len(self._shares)

    def __iter__(self) -> Iterator[list[Draw]]:
        for share in self._shares:
            yield [(index, self._draw_seed) for index in share.tolist()]
