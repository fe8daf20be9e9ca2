"""Read every clip before a run starts: fill the cache, and find every bad file at once."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from torch.utils.data import DataLoader, Dataset

from actiontk.console import progress, say
from actiontk.data.cache import PreparedClips, Shape
from actiontk.data.opencv import cv2
from actiontk.errors import ActionTKError, DataError

_TRIAL_CLIPS = 16  # Prepared in this process, to estimate the cache's size.

Outcome = tuple[int, Shape] | ActionTKError


def usable_cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_worker(_: int) -> None:
    """Keep a loader worker to one thread."""
    cv2.setNumThreads(0)


def fill(clips: PreparedClips, title: str) -> tuple[list[Shape], list[str]]:
    """Prepare the clips that are not cached. Return each one's frame shape, and all the problems."""
    shapes = [clips.cached_shape(index) or () for index in range(len(clips))]
    missing = [index for index, shape in enumerate(shapes) if not shape]
    problems = []
    with progress(f"reading {title}", len(missing)) as advance:
        for index, outcome in _prepare(clips, missing, title):
            if isinstance(outcome, DataError):
                problems.append(str(outcome))
            elif isinstance(outcome, ActionTKError):
                raise outcome
            else:
                shapes[index] = outcome[1]
            advance("")
    return shapes, problems


def _prepare(clips: PreparedClips, missing: list[int], title: str) -> Iterator[tuple[int, Outcome]]:
    step = max(1, len(missing) // _TRIAL_CLIPS)
    trial = dict(map(_Jobs(clips, missing).__getitem__, range(0, len(missing), step)))
    yield from trial.items()
    rest = [index for index in missing if index not in trial]
    if not rest:
        return
    sizes = [outcome[0] for outcome in trial.values() if isinstance(outcome, tuple)]
    if clips.folder and sizes:
        needed = sum(sizes) / len(sizes) * len(missing)
        clips.require_space(needed)
        say(f"Caching {len(missing):,} {title} in {clips.folder} (about {needed / 1e6:,.0f} MB).")
    workers = min(usable_cores(), len(rest) // _TRIAL_CLIPS)
    yield from DataLoader(
        _Jobs(clips, rest),
        batch_size=None,
        num_workers=workers if workers > 1 else 0,
        collate_fn=_unchanged,
        worker_init_fn=start_worker,
    )


class _Jobs(Dataset[tuple[int, Outcome]]):
    """Clips to prepare. A torch loader runs them, since it cleans up after dead or interrupted workers."""

    def __init__(self, clips: PreparedClips, indices: Sequence[int]) -> None:
        self.clips, self.indices = clips, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, position: int) -> tuple[int, Outcome]:
        index = self.indices[position]
        try:
            data, shape = self.clips.make(index)
        except ActionTKError as error:
            return index, error
        return index, (len(data), shape)


def _unchanged(value: Any) -> Any:
    return value
