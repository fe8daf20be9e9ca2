"""Frame samplers, for any kind of clip."""

import numpy as np

from actiontk import Clip, Indices, Rng, Transform
from actiontk.utils import at_least, fraction

_LONGEST_HOLD = 64  # Steps of the training rate. A longer gap between two frames is shortened to this.


class UniformSample(Transform):
    """Divide the clip into equal parts, and take a frame from each. A short clip repeats frames.

    In training the frame is a random one of its part, and in testing the middle one.

    Args:
        frames: The number of parts.
        views: In testing, take this many samples, at evenly spaced offsets.
        min_span: In training, first keep a random stretch of at least this share of the clip.
        snippet: Take this many frames at each place, instead of one.
        stride: The step within a snippet, in frames at the training clips' rate. It does not depend on the
            clip's length, so speed shows.
    """

    sampler = True

    def __init__(
        self, frames: int, views: int = 1, min_span: float = 1.0, snippet: int = 1, stride: int = 1
    ) -> None:
        at_least(1, frames=frames, views=views, snippet=snippet, stride=stride)
        fraction(min_span=min_span)
        self.frames, self.views, self.min_span = frames, views, min_span
        self.steps = np.arange(snippet) * stride

    def __call__(self, clip: Clip, rng: Rng) -> list[Clip]:
        """Return the samples."""
        grid = frames_at_rate(clip, self.training_fps if len(self.steps) > 1 else None)
        length = max(1, len(grid) - int(self.steps[-1]))  # The frames at which a snippet can start.
        if rng is None:
            start, span, offsets = 0.0, float(length), (np.arange(self.views)[:, None] + 0.5) / self.views
        else:
            span = length * rng.uniform(self.min_span, 1)
            start, offsets = rng.uniform(0, length - span), rng.random((1, self.frames))
        times = start + (np.arange(self.frames) + offsets) * span / self.frames
        starts = np.minimum(times.astype(np.intp), length - 1)
        return [clip.take(grid.take(row[:, None] + self.steps, mode="clip").ravel()) for row in starts]


class StridedSample(Transform):
    """Take frames at a fixed stride. A clip shorter than that window holds its last frame.

    In training the window is at a random place, and in testing in the middle.

    Args:
        frames: The number of frames.
        stride: The step between them, in frames at the training clips' rate.
        views: In testing, take this many windows, spread from the clip's start to its end.
    """

    sampler = True

    def __init__(self, frames: int, stride: int = 1, views: int = 1) -> None:
        at_least(1, frames=frames, stride=stride, views=views)
        self.frames, self.stride, self.views = frames, stride, views

    def __call__(self, clip: Clip, rng: Rng) -> list[Clip]:
        """Return the samples."""
        window = np.arange(self.frames) * self.stride
        grid = frames_at_rate(clip, self.training_fps)
        slack = max(0, len(grid) - 1 - int(window[-1]))
        starts = spread(slack, self.views) if rng is None else [int(rng.integers(slack + 1))]
        return [clip.take(grid.take(start + window, mode="clip")) for start in starts]


def frames_at_rate(clip: Clip, fps: float | None) -> Indices:
    """Return the frames that a camera at ``fps`` would have recorded of the clip, with skips or repeats.

    Without a rate, or for a clip that has that rate or no times, these are simply all its frames.
    """
    times = clip.times if fps else None
    if fps is None or times is None or len(times) < 2:
        return np.arange(len(clip))
    gaps = (np.diff(times) * fps).clip(0, _LONGEST_HOLD)
    if abs(gaps.mean() - 1) < 0.02 and gaps.max() < 1.5:
        return np.arange(len(clip))
    positions = np.concatenate([[0], np.cumsum(gaps)])
    count = max(1, round(positions[-1] + np.median(gaps)))
    # Each step takes the last frame to appear before its middle, with a margin for rounded times.
    return np.searchsorted(positions, np.arange(count) + 0.45) - 1


def spread(slack: int, count: int) -> list[int]:
    """Return ``count`` offsets from 0 to ``slack``; a single one is in the middle."""
    return [slack // 2] if count == 1 else [slack * index // (count - 1) for index in range(count)]
