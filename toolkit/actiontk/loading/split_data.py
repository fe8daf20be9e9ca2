"""One split of one stream, served in batches."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import distributed

from actiontk.data.clip_info import ClipInfo, Shape
from actiontk.data.dataset import Record
from actiontk.data.input_spec import InputSpec
from actiontk.loading.batch import Batch
from actiontk.loading.batch_augments import build_batch_augments
from actiontk.loading.dataloader import ClipDataset
from actiontk.loading.samplers import SizeGroupedBatches, build_sampler
from actiontk.loading.workers import Loader, batches_in_shared_memory, usable_cores

_PREFETCH = 2  # torch's default for the batches that each worker keeps ready.
_MAX_WORKERS = 8


@dataclass(frozen=True)
class SplitData:
    """One split of one stream. ``shapes`` has, for each clip, its views and their shape."""

    records: Sequence[Record]
    samples: ClipDataset
    shapes: Sequence[Shape]
    infos: Sequence[ClipInfo]

    @property
    def empty(self) -> NDArray[np.bool_]:
        """Which clips have nothing to classify. Training skips them, and their scores favour no class."""
        return np.array([info.is_empty for info in self.infos])

    def input_spec(self) -> InputSpec:
        """Describe the first clip as a model sees it in training."""
        clips = self.samples.clips
        return InputSpec.of(clips.pipeline.views(clips[0], np.random.default_rng(0))[0])

    def subset(self, indices: Sequence[int]) -> "SplitData":
        """Return these clips, without reading any again."""
        return SplitData(
            [self.records[index] for index in indices],
            self.samples.subset(indices),
            [self.shapes[index] for index in indices],
            [self.infos[index] for index in indices],
        )

    def class_counts(self, options: Mapping[str, Any]) -> list[int]:
        """Count each class's clips in an average epoch, as the loader's sampler draws them."""
        used = self._used_in_training()
        weights = self._clip_weights(options)[used]
        classes = len(self.samples.metainfo["classes"])
        counts = np.bincount(self.samples.labels[used], weights / weights.mean(), classes)
        return [round(count) for count in counts.tolist()]

    def largest_batch(self, clips: int) -> Batch:
        """Return a training batch of the largest clip, repeated."""
        index = int(np.argmax([math.prod(shape) for shape in self.shapes]))
        count = min(clips, len(self.shapes))
        return self.samples.collate([self.samples[index, (0, 0)]] * count)

    def loader(
        self, options: Mapping[str, Any], device: torch.device, seed: int | None = None
    ) -> Loader[Any]:
        """Return a loader, which shuffles and augments if it has a seed. It serves this process's share."""
        joined = distributed.is_available() and distributed.is_initialized()
        rank, ranks = (distributed.get_rank(), distributed.get_world_size()) if joined else (0, 1)
        views = max(shape[0] for shape in self.shapes)
        clips = max(ranks, options["batch_size"] // views)
        if seed is None:
            batches = SizeGroupedBatches(self.shapes, clips, None, rank, ranks)
        else:
            used = self._used_in_training()
            shapes = [shape if is_used else () for shape, is_used in zip(self.shapes, used, strict=True)]
            batches = SizeGroupedBatches(shapes, clips, seed, rank, ranks, self._clip_weights(options))
        workers = options.get("num_workers")
        if workers is None:  # On a CPU the model has better use for the cores.
            workers = 0
            if device.type == "cuda":
                workers = min(self._workers_that_fit(math.ceil(clips / ranks), options), len(batches))
        augments = build_batch_augments(options.get("batch_augments", []))
        return Loader(
            self.samples,
            batch_sampler=batches,
            collate_fn=partial(self.samples.collate, augments=augments),
            num_workers=workers,
            persistent_workers=workers > 0 and options.get("persistent_workers", True),
            prefetch_factor=options.get("prefetch_factor") if workers else None,
            pin_memory=device.type == "cuda",
            start_method=options.get("mp_start_method"),
            generator=torch.Generator(),  # Or starting workers would use up the model's random numbers.
        )

    def _workers_that_fit(self, clips: int, options: Mapping[str, Any]) -> int:
        """Return as many workers as there are spare cores, and room in shared memory for their batches."""
        clip_bytes = max(map(math.prod, self.shapes)) * np.dtype(self.input_spec().dtype).itemsize
        room = batches_in_shared_memory(clips * clip_bytes)
        return min(_MAX_WORKERS, usable_cores() - 1, room // options.get("prefetch_factor", _PREFETCH))

    def _used_in_training(self) -> NDArray[np.bool_]:
        """Which clips training uses. A step needs two, even empty ones."""
        used = ~self.empty
        if used.sum() < 2:
            used[:2] = True
        return used

    def _clip_weights(self, options: Mapping[str, Any]) -> NDArray[np.int64]:
        used = self._used_in_training()
        weights = np.zeros(len(used), np.int64)
        weights[used] = build_sampler(options).weights(self.samples.labels[used])
        return weights
