"""Read every clip before a run starts: fill the cache, and find every bad file at once."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

from torch.utils.data import Dataset

from actiontk.console import logger, progress, size
from actiontk.errors import ActionTKError, DataError
from actiontk.loading.cache import ClipCache, Shape
from actiontk.loading.workers import Loader, usable_cores

_TRIAL_CLIPS = 16  # Prepared in this process, to estimate the cache's size.

Outcome = tuple[int, Shape] | ActionTKError  # The bytes written and the frame shape, or the fault.


def fill(clips: ClipCache, title: str) -> tuple[list[Shape], dict[int, str]]:
    """Prepare the clips that are not cached. Return each one's frame shape, and the problems by index."""
    shapes = [clips.cached_shape(index) or () for index in range(len(clips))]
    missing = [index for index, shape in enumerate(shapes) if not shape]
    # Processes that share the cache take the clips in different orders, and so divide the work.
    random.Random().shuffle(missing)
    problems = {}
    with progress(f"reading {title}", len(missing)) as advance:
        for index, outcome in _prepare(clips, missing, title):
            if isinstance(outcome, DataError):
                problems[index] = str(outcome)
            elif isinstance(outcome, ActionTKError):
                raise outcome
            else:
                shapes[index] = outcome[1]
            advance("")
    return shapes, problems


def _prepare(clips: ClipCache, missing: list[int], title: str) -> Iterator[tuple[int, Outcome]]:
    trial, rest = _Jobs(clips, missing[:_TRIAL_CLIPS]), _Jobs(clips, missing[_TRIAL_CLIPS:])
    sizes = []
    for index, outcome in map(trial.__getitem__, range(len(trial))):
        if isinstance(outcome, tuple) and outcome[0]:
            sizes.append(outcome[0])
        yield index, outcome
    if not rest:
        return
    if clips.folder and sizes:
        needed = sum(sizes) / len(sizes) * len(missing)
        clips.require_space(needed)
        logger.info(f"Caching {len(missing):,} {title} in {clips.folder} (about {size(needed)}).")
    workers = min(usable_cores(), len(rest) // _TRIAL_CLIPS)
    yield from Loader(rest, batch_size=None, num_workers=workers if workers > 1 else 0, collate_fn=_unchanged)


class _Jobs(Dataset[tuple[int, Outcome]]):
    """Clips to prepare. A torch loader runs them, since it cleans up after dead or interrupted workers."""

    def __init__(self, clips: ClipCache, indices: Sequence[int]) -> None:
        self.clips, self.indices = clips, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, position: int) -> tuple[int, Outcome]:
        index = self.indices[position]
        if shape := self.clips.cached_shape(index):  # Another process has made it meanwhile.
            return index, (0, shape)
        try:
            data, shape = self.clips.make(index)
        except ActionTKError as error:
            return index, error
        return index, (len(data), shape)


def _unchanged(value: Any) -> Any:
    return value
