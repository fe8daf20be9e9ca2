"""Transforms, and the pipeline that applies them in order."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from actiontk.data.clips import Clip, Video

Rng = np.random.Generator | None


class Transform(ABC):
    """A step from a clip to a clip.

    Attributes:
        accepts: The type of clip that it works on.
        fixed: It never uses ``rng`` and gives one clip, so its result can be cached.
        per_frame: It treats all frames alike, whichever they are, so it may run before a sampler.
        sampler: It only picks frames.
        training_fps: The frame rate of the training clips, or None if unknown. The pipeline sets it on
            the steps from the cache to the first sampler, so that a stride can follow time.
    """

    accepts: ClassVar[type[Clip]] = Clip  # type: ignore[type-abstract]
    fixed: ClassVar[bool] = False
    per_frame: ClassVar[bool] = False
    sampler: ClassVar[bool] = False
    training_fps: float | None = None

    @abstractmethod
    def __call__(self, clip: Any, rng: Rng) -> Clip | list[Clip]:
        """Transform a clip, without changing the one given.

        In testing ``rng`` is None, and the result may be a list of views whose scores are averaged.
        """


class _StoredPixels(Transform):
    """Reads a video file's pixels as they are stored."""

    fixed = per_frame = True

    def __call__(self, clip: Clip, rng: Rng) -> Clip:
        return clip.as_stored() if isinstance(clip, Video) else clip


class Pipeline:
    """Transforms, divided into those that run once for a clip and those that run at every use."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        self.once: list[Transform] = []
        self.each_time: list[Transform] = []
        for transform in transforms:
            can_lead = all(earlier.sampler and transform.per_frame for earlier in self.each_time)
            (self.once if transform.fixed and can_lead else self.each_time).append(transform)

    def set_training_fps(self, fps: float | None) -> None:
        """Tell the steps that run at every use the frame rate of the training clips."""
        for transform in self.each_time:
            transform.training_fps = fps
            if transform.sampler:
                fps = None  # The later steps see only the sampled frames, which have no such rate.

    def keep_stored_pixels(self) -> None:
        """Read video files through ``Video.as_stored``, as in the training of version 1 checkpoints."""
        if not self.keeps_stored_pixels:
            self.once.insert(0, _StoredPixels())

    @property
    def keeps_stored_pixels(self) -> bool:
        """Whether a caller that decodes a file itself must use ``Video.as_stored``."""
        return any(isinstance(step, _StoredPixels) for step in self.once)

    def prepare(self, clip: Clip) -> bytes:
        """Run the fixed steps, and return what the cache stores."""
        (prepared,) = _apply(self.once, clip, None)
        return prepared.to_bytes()

    def prepared(self, clip: Clip) -> Clip:
        """Run the fixed steps. The result is exactly the clip that the cache would give."""
        return clip.from_bytes(memoryview(self.prepare(clip)))

    def views(self, prepared: Clip, rng: Rng) -> list[Clip]:
        """Run the other steps."""
        return _apply(self.each_time, prepared, rng)

    def window(self, clip: Clip, rng: Rng) -> Clip:
        """Run every step but the samplers, on frames that are chosen already. Return the first view."""
        steps = [step for step in (*self.once, *self.each_time) if not step.sampler]
        return _apply(steps, clip, rng)[0]

    def finish(self, prepared: Clip, rng: Rng) -> NDArray[Any]:
        """Run the other steps, and stack the views."""
        arrays = [view.to_array() for view in self.views(prepared, rng)]
        return arrays[0][None] if len(arrays) == 1 else np.stack(arrays)  # Stacking would copy.


def _apply(transforms: Sequence[Transform], clip: Clip, rng: Rng) -> list[Clip]:
    views = [clip]
    for transform in transforms:
        results = [transform(view, rng) for view in views]
        views = [view for result in results for view in (result if isinstance(result, list) else [result])]
    return views
