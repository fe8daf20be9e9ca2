"""Frame samplers, for any kind of clip."""

import numpy as np

from actiontk import Clip, Rng, Transform
from actiontk.utils import at_least, fraction


class UniformSample(Transform):
    """Divide the clip into equal parts, and take a frame from each. A short clip repeats frames.

    In training the frame is a random one of its part, and in testing the middle one.

    Args:
        frames: The number of parts.
        views: In testing, take this many samples, at evenly spaced offsets.
        min_span: In training, first keep a random stretch of at least this share of the clip.
        snippet: Take this many frames at each place, instead of one.
        stride: The step within a snippet. It does not depend on the clip's length, so speed shows.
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
        length = max(1, len(clip) - int(self.steps[-1]))  # The frames at which a snippet can start.
        if rng is None:
            start, span, offsets = 0.0, float(length), (np.arange(self.views)[:, None] + 0.5) / self.views
        else:
            span = length * rng.uniform(self.min_span, 1)
            start, offsets = rng.uniform(0, length - span), rng.random((1, self.frames))
        times = start + (np.arange(self.frames) + offsets) * span / self.frames
        starts = np.minimum(times.astype(np.intp), length - 1)
        return [clip.take(np.minimum(row[:, None] + self.steps, len(clip) - 1).ravel()) for row in starts]


class StridedSample(Transform):
    """Take frames at a fixed stride. A clip shorter than that window holds its last frame.

    In training the window is at a random place, and in testing in the middle.

    Args:
        frames: The number of frames.
        stride: The step between them.
        views: In testing, take this many windows, spread from the clip's start to its end.
    """

    sampler = True

    def __init__(self, frames: int, stride: int = 1, views: int = 1) -> None:
        at_least(1, frames=frames, stride=stride, views=views)
        self.frames, self.stride, self.views = frames, stride, views

    def __call__(self, clip: Clip, rng: Rng) -> list[Clip]:
        """Return the samples."""
        window = np.arange(self.frames) * self.stride
        slack = max(0, len(clip) - 1 - int(window[-1]))
        starts = spread(slack, self.views) if rng is None else [int(rng.integers(slack + 1))]
        return [clip.take(np.minimum(start + window, len(clip) - 1)) for start in starts]


def spread(slack: int, count: int) -> list[int]:
    """Return ``count`` offsets from 0 to ``slack``; a single one is in the middle."""
    return [slack // 2] if count == 1 else [slack * index // (count - 1) for index in range(count)]
