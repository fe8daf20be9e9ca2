"""Read every clip before a run starts: fill the cache, and find every bad file at once."""

import random
import time
from collections.abc import Iterator, Sequence
from typing import Any

from torch.utils.data import Dataset

from actiontk.console import logger, progress, size
from actiontk.data.clip_info import ClipInfo
from actiontk.errors import ActionTKError, DataError
from actiontk.loading.cache import ClipCache
from actiontk.loading.workers import Loader, usable_cores

# The first clips are prepared in this process, to estimate the cache's size and whether workers would pay.
_TRIAL_CLIPS = 16
_TRIAL_SECONDS = 1.0
Outcome = tuple[int, ClipInfo] | ActionTKError  # The bytes written and the description, or the fault.


def fill(clips: ClipCache, title: str, parallel: bool = True) -> tuple[dict[int, ClipInfo], dict[int, str]]:
    """Prepare the clips that are not cached. Return the usable clips' descriptions and the others' problems.

    Without ``parallel``, no worker process is started, as an extractor on a GPU needs.
    """
    infos, missing = {}, []
    for index in range(len(clips)):
        if info := clips.cached_info(index):
            infos[index] = info
        else:
            missing.append(index)
    # Processes that share the cache take the clips in different orders, and so divide the work.
    random.Random().shuffle(missing)
    problems = {}
    with progress(f"reading {title}", len(missing)) as advance:
        for index, outcome in _prepare(clips, missing, title, usable_cores() if parallel else 1):
            if isinstance(outcome, DataError):
                problems[index] = str(outcome)
            elif isinstance(outcome, ActionTKError):
                raise outcome
            else:
                infos[index] = outcome[1]
            advance("")
    return infos, problems


def _prepare(clips: ClipCache, missing: list[int], title: str, cores: int) -> Iterator[tuple[int, Outcome]]:
    jobs = _Jobs(clips, missing)
    deadline = time.monotonic() + _TRIAL_SECONDS
    done, sizes = 0, []
    while done < min(len(jobs), _TRIAL_CLIPS) and time.monotonic() < deadline:
        index, outcome = jobs[done]
        done += 1
        if isinstance(outcome, tuple) and outcome[0]:
            sizes.append(outcome[0])
        yield index, outcome
    rest = _Jobs(clips, missing[done:])
    if not rest:
        return
    if clips.store.folder and sizes:
        needed = sum(sizes) / len(sizes) * len(missing)
        clips.store.require_space(needed)
        logger.info(f"Caching {len(missing):,} {title} in {clips.store.folder} (about {size(needed)}).")
    workers = min(cores, len(rest) // done)  # Each gets at least as much work as the trial was.
    yield from Loader(rest, batch_size=None, num_workers=workers if workers > 1 else 0, collate_fn=_unchanged)


class _Jobs(Dataset[tuple[int, Outcome]]):
    """Clips to prepare. A torch loader runs them, since it cleans up after dead or interrupted workers."""

    def __init__(self, clips: ClipCache, indices: Sequence[int]) -> None:
        self.clips, self.indices = clips, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, position: int) -> tuple[int, Outcome]:
        index = self.indices[position]
        if info := self.clips.cached_info(index):  # Another process has made it meanwhile.
            return index, (0, info)
        try:
            data, info = self.clips.make(index)
        except ActionTKError as error:
            return index, error
        return index, (len(data), info)


def _unchanged(value: Any) -> Any:
    return value
