"""Which clips an epoch uses, and how they are divided into batches and among processes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Sampler

from actiontk.data.clip_info import Shape
from actiontk.plugins.options import build_named

Draw = tuple[int, tuple[int, ...] | None]  # A clip's index and, in training, the seed of its augmentation.


class DefaultSampler:
    """Uses each clip once an epoch."""

    def weights(self, labels: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return how often each clip is drawn, relative to the others."""
        return np.ones_like(labels)


class ClassBalancedSampler(DefaultSampler):
    """Draws the classes about equally often, in an epoch of the usual length.

    A class that is N times smaller than the largest has each clip drawn N times as often, with N rounded
    down. So nothing changes while every class has over half as many clips as the largest.
    """

    def weights(self, labels: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return how often each clip is drawn, relative to the others."""
        counts = np.bincount(labels)
        return np.asarray(counts.max() // counts[labels])


def build_sampler(loader: Mapping[str, Any]) -> DefaultSampler:
    """Build the sampler that a stream's ``train_dataloader`` names."""
    config = loader.get("sampler") or {"type": "DefaultSampler"}
    return build_named("sampler", [DefaultSampler, ClassBalancedSampler], config)


class SizeGroupedBatches(Sampler[list[Draw]]):
    """Batches in which all clips have one shape, so that none is padded. A seed shuffles them.

    Each clip is used once an epoch, or in proportion to its entry in ``clip_weights``. The batches of a group
    are about equal, so no last batch is so small that it upsets batch normalisation. ``ranks`` processes
    divide each batch, so their number does not change the steps that training takes. A clip whose shape is
    ``()`` is left out.
    """

    def __init__(
        self,
        shapes: Sequence[Shape],
        batch_size: int,
        seed: int | None = None,
        rank: int = 0,
        ranks: int = 1,
        clip_weights: NDArray[np.int64] | None = None,
    ) -> None:
        groups = defaultdict(list)
        for index, shape in enumerate(shapes):
            if shape:
                groups[shape].append(index)
        self._groups = [np.array(group) for group in groups.values()]
        weights = np.ones(len(shapes)) if clip_weights is None else clip_weights
        used = np.concatenate(self._groups)
        self._draws = weights / weights[used].mean()  # Of each clip, in an average epoch.
        self._batch_size, self._seed, self._rank, self._ranks = batch_size, seed, rank, ranks
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch whose order and augmentations come next."""
        if self._seed is None:
            batches = self._divide([[(index, None) for index in group.tolist()] for group in self._groups])
        else:
            rng = np.random.default_rng((self._seed, epoch))
            batches = self._divide([self._draw(group, rng, (self._seed, epoch)) for group in self._groups])
            batches = [batches[position] for position in rng.permutation(len(batches))]
        self._shares: list[list[Draw]] = []
        self.weights: list[float] = []  # With these, the processes' mean loss is that of the whole batch.
        for batch in batches:
            share = batch[self._rank :: self._ranks]
            # In training all processes step together, so one without a clip repeats another's at no weight.
            if share or self._seed is not None:
                self._shares.append(share or batch[:1])
                self.weights.append(len(share) * self._ranks / len(batch))

    def __len__(self) -> int:
        return len(self._shares)

    def __iter__(self) -> Iterator[list[Draw]]:
        yield from self._shares

    def _draw(self, group: NDArray[np.intp], rng: np.random.Generator, seed: tuple[int, int]) -> list[Draw]:
        """Return a group's clips for an epoch, in random order. Their number is the same in every epoch."""
        clips = rng.permutation(group)
        if (self._draws[clips] == 1).all():
            return [(index, seed) for index in clips.tolist()]
        # Evenly spaced picks, so that a clip is drawn its average number of times, rounded up or down.
        ends = self._draws[clips].cumsum()
        count = max(round(self._draws[group].sum()), min(len(group), 2))
        picks = (np.arange(count) + rng.random()) * ends[-1] / count
        drawn = rng.permutation(clips[np.searchsorted(ends[:-1], picks)])
        # The position is part of the seed, so that a repeated clip is augmented anew.
        return [(index, (*seed, position)) for position, index in enumerate(drawn.tolist())]

    def _divide(self, groups: Sequence[list[Draw]]) -> list[list[Draw]]:
        batches = []
        for draws in groups:
            for positions in np.array_split(np.arange(len(draws)), math.ceil(len(draws) / self._batch_size)):
                batches.append(draws[positions[0] : positions[-1] + 1])
        return batches
