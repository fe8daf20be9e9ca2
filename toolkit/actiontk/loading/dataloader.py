"""From prepared clips to batches."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch.utils.data import Dataset, get_worker_info

from actiontk.data.clips import Clip
from actiontk.loading.batch import Batch, Hints
from actiontk.loading.batch_augments import BatchAugment
from actiontk.loading.cache import ClipCache
from actiontk.loading.samplers import Draw

_CLIP_RANDOMNESS, _BATCH_RANDOMNESS = 1, 2  # They keep the two streams of random numbers apart.


class Sample(NamedTuple):
    """A clip's views, as arrays."""

    views: list[NDArray[Any]]
    kind: type[Clip]
    draw: Draw


class ClipDataset(Dataset[Sample]):
    """The clips of one split, as a model sees them.

    A plain torch data set, since mmengine's swaps a sample that fails for a random other one.
    """

    def __init__(self, clips: ClipCache, labels: ArrayLike, classes: Sequence[str], hints: Hints) -> None:
        self.clips = clips
        self.labels = np.asarray(labels, np.int64)
        self.metainfo = {"classes": list(classes)}  # mmengine hands this to metrics and hooks.
        self.hints = hints
        self._places = np.arange(len(self.labels))  # Of this split's clips in the cache.

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, draw: Draw) -> Sample:
        index, seed = draw
        # Randomness depends on the seed, the epoch and the clip, and not on workers or on a resume.
        rng = np.random.default_rng([*seed, _CLIP_RANDOMNESS, index]) if seed else None
        views = self.clips.pipeline.views(self.clips[int(self._places[index])], rng)
        return Sample([view.to_array() for view in views], type(views[0]), draw)

    def subset(self, indices: Sequence[int]) -> "ClipDataset":
        """Return these clips, from the same cache."""
        subset = copy.copy(self)
        subset.labels, subset._places = self.labels[list(indices)], self._places[list(indices)]
        return subset

    def collate(self, samples: Sequence[Sample], augments: Sequence[BatchAugment] = ()) -> Batch:
        """Stack samples into a batch. In training, one of the ``augments`` is chosen to mix it."""
        views = [view for sample in samples for view in sample.views]
        flat = torch.from_numpy(np.empty((len(views), *views[0].shape), views[0].dtype))
        if get_worker_info():  # Left to the worker's queue, a full /dev/shm would lose the batch and hang.
            flat.share_memory_()
        np.stack(views, out=flat.numpy())  # Without out, it would keep the views' order in memory.
        share = _mix(flat, samples[0], augments)
        indices = np.array([sample.draw[0] for sample in samples])
        labels = torch.from_numpy(self.labels[indices])
        inputs = flat.unflatten(0, (len(samples), -1))
        mixed_labels = labels.roll(1, 0) if share else None
        return Batch(inputs, self.hints(flat), labels, torch.from_numpy(indices), mixed_labels, share)


def _mix(clips: torch.Tensor, first: Sample, augments: Sequence[BatchAugment]) -> float:
    index, seed = first.draw
    if not (seed and augments):
        return 0.0
    rng = np.random.default_rng([*seed, _BATCH_RANDOMNESS, index])
    augment = augments[int(rng.integers(len(augments)))]
    return augment(clips, first.kind, rng) if rng.random() < augment.probability else 0.0
