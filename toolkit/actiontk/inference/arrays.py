"""Arrays as clips."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.pose.pose_array import PosesInMemory
from actiontk.data.read_options import ReadOptions
from actiontk.data.sources import Source


@dataclass(frozen=True, eq=False)
class Poses(Source):
    """Frames x bodies x joints x values, as a pose estimator gives them.

    They are read as a file's poses are. So scores, lost joints and bystanders are treated as in training.
    """

    clip_type: ClassVar[type[Clip]] = Skeleton
    values: NDArray[np.float32]
    options: ReadOptions

    def __str__(self) -> str:
        return "The skeleton"

    def read(self) -> Skeleton:
        """Return the clip, without the frames in which nobody is seen."""
        return self._raw() or PosesInMemory.of(self.values, self.options).read()

    def read_recording(self) -> Skeleton:
        """Return the clip, with every frame."""
        return self._raw() or PosesInMemory.of(self.values, self.options).read_recording()

    def _raw(self) -> Skeleton | None:
        """Return the values as they are, for a data set that does not repair its own skeletons."""
        layout = self.options.layout
        return Skeleton(self.values, layout) if self.options.raw_arrays and layout else None


def from_array(array: NDArray[Any], kind: str, options: ReadOptions) -> Video | Poses:
    """Take an array, whose first axis is time, for a kind of clip."""
    found = f"not {array.dtype} of shape {array.shape}"
    if kind != Skeleton.kind or options.layout is None:
        if array.dtype != np.uint8 or array.ndim != 4 or array.shape[-1] != 3 or not array.size:
            raise ValueError(f"video is uint8 frames x height x width x 3 (RGB), {found}")
        return Video(array)
    joints = len(options.layout)
    if array.size and (array.ndim not in (3, 4) or array.shape[-2] != joints):
        raise ValueError(f"a skeleton is frames x [bodies x] {joints} joints x coordinates, {found}")
    return Poses((array[:, None] if array.ndim == 3 else array).astype(np.float32), options)
