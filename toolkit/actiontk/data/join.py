"""Joining clips end to end."""

import dataclasses
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from actiontk.data.clips import Clip, Video


def join[C: Clip](clips: Sequence[C]) -> C:
    """Return clips of one kind as one. Each is a video, or a dataclass whose arrays start with time."""
    first: Any = clips[0]
    if isinstance(first, Video):
        timed = [item for clip in clips for item in cast(Video, clip).timed()]
        times = [time for time, _ in timed]
        return cast(C, Video([frame for _, frame in timed], None if None in times else np.array(times)))
    if not dataclasses.is_dataclass(first):
        raise ValueError(f"{first.kind} clips cannot be joined, since their class is not a dataclass")
    names = [field.name for field in dataclasses.fields(first)]
    arrays = [name for name in names if isinstance(getattr(first, name), np.ndarray)]
    joined = {name: np.concatenate([getattr(clip, name) for clip in clips]) for name in arrays}
    return cast(C, dataclasses.replace(cast(Any, first), **joined))
