"""One split of one stream, served in batches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from mmengine.dist import get_rank, get_world_size
from numpy.typing import NDArray

from actiontk.data.clip_info import ClipInfo, Shape
from actiontk.data.dataset import Record
from actiontk.data.input_spec import InputSpec
from actiontk.loading.dataloader import ClipDataset, SizeGroupedBatches
from actiontk.loading.workers import Loader, usable_cores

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

    def loader(
        self, options: Mapping[str, Any], device: torch.device, seed: int | None = None
    ) -> Loader[Any]:
        """Return a loader, which shuffles and augments if it has a seed. It serves this process's share."""
        views = max(shape[0] for shape in self.shapes)
        clips = max(get_world_size(), options["batch_size"] // views)
        shapes = self.shapes if seed is None else self._training_shapes()
        batches = SizeGroupedBatches(shapes, clips, seed, get_rank(), get_world_size())
        workers = options.get("num_workers")
        if workers is None:  # On a CPU the model has better use for the cores.
            workers = min(_MAX_WORKERS, usable_cores() - 1, len(batches)) if device.type == "cuda" else 0
        return Loader(
            self.samples,
            batch_sampler=batches,
            collate_fn=self.samples.collate,
            num_workers=workers,
            persistent_workers=workers > 0 and options.get("persistent_workers", True),
            prefetch_factor=options.get("prefetch_factor") if workers else None,
            pin_memory=device.type == "cuda",
            multiprocessing_context=options.get("mp_start_method") if workers else None,
            generator=torch.Generator(),  # Or starting workers would use up the model's random numbers.
        )

    def _training_shapes(self) -> list[Shape]:
        """Return the shapes with ``()`` for the clips to skip. A step needs two clips, even empty ones."""
        used = ~self.empty
        if used.sum() < 2:
            used[:2] = True
        return [shape if is_used else () for shape, is_used in zip(self.shapes, used, strict=True)]
