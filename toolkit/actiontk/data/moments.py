"""The moments of a timeline: evenly spaced times, each of which gets a label.

Their spacing follows the training clips, so that a network sees quick and slow actions at the same scale.
"""

import numpy as np

from actiontk.data.clip_info import DEFAULT_FPS, Timing
from actiontk.data.clips import Clip, Indices, Times

MOMENTS_PER_ACTION = 16  # In a training clip of the median length.
UNLABELLED = -1  # The label of a moment that training ignores.
WINDOW_MOMENTS = 64  # What a network sees at once.


def moment_seconds(timing: Timing) -> float:
    """Return the time from one moment to the next."""
    return timing.clip_seconds(DEFAULT_FPS) / MOMENTS_PER_ACTION


def times_of(clip: Clip) -> Times:
    """Return a clip's times, or assumed ones if it has none."""
    return np.arange(len(clip)) / DEFAULT_FPS if clip.times is None else clip.times


def nearest_frames(times: Times, wanted: Times) -> Indices:
    """Return the frame that is nearest to each wanted time."""
    after = np.searchsorted(times, wanted).clip(max=len(times) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(wanted - times[before] <= times[after] - wanted, before, after)
