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
from actiontk.loading.cache_limit import cache_limit, require_space
from actiontk.loading.cache_store import EntryHeader
from actiontk.loading.workers import Loader, usable_cores

# The first clips are prepared in this process, to estimate the cache's size and whether workers would pay.
_TRIAL_CLIPS = 16
_TRIAL_SECONDS = 1.0
Outcome = tuple[int, EntryHeader] | ActionTKError  # The bytes written and the header, or the fault.


def fill(clips: ClipCache, title: str, parallel: bool = True) -> tuple[dict[int, ClipInfo], dict[int, str]]:
    """Prepare the clips that are not cached. Return the usable clips' descriptions and the others' problems.

    The notes about the clips are logged as warnings, whether they were read now or in an earlier run.
    Without ``parallel``, no worker process is started, as an extractor on a GPU needs.
    """
    if clips.store.folder:
        cache_limit(clips.store.folder)  # A mistyped limit is refused before the work, not after it.
    headers, missing = {}, []
    for index in range(len(clips)):
        entry = clips.cached(index)
        if entry:
            headers[index] = entry.header
            clips.keep(index, headers[index].inputs)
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
                headers[index] = outcome[1]
                clips.keep(index, headers[index].inputs)
            advance("")
    notes = [note for index in sorted(headers) for note in headers[index].notes_about(clips.sources[index])]
    for note in dict.fromkeys(notes):
        logger.warning(note)
    return {index: header.info for index, header in headers.items()}, problems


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
        mean_size = sum(sizes) / len(sizes)
        require_space(clips.store.folder, mean_size * len(rest))
        total = size(mean_size * len(missing))
        logger.info(f"Caching {len(missing):,} {title} in {clips.store.folder} (about {total}).")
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
        entry = self.clips.cached(index)
        if entry:  # Another process has made it meanwhile.
            return index, (0, entry.header)
        try:
            entry = self.clips.make(index)
        except ActionTKError as error:
            return index, error
        return index, (len(entry.data), entry.header)


def _unchanged(value: Any) -> Any:
    return value
