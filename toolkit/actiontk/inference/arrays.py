"""Arrays as clips."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.sources import Source
from actiontk.errors import DataError
from actiontk.inference.stream import Stream


@dataclass(frozen=True, eq=False)
class Poses(Source):
    """Frames x bodies x joints x values, as a pose estimator gives them.

    The training data set reads them as it reads a ``.npy`` file. So scores, lost joints and bystanders
    are treated as they were in training.
    """

    clip_type: ClassVar[type[Clip]] = Skeleton
    values: NDArray[np.float32]
    stream: Stream

    def __str__(self) -> str:
        return "The skeleton"

    def read(self) -> Clip:
        """Return the cleaned clip."""
        return self._cleaned(lambda source: source.read())

    def read_recording(self) -> Clip:
        """Return the cleaned clip, with every frame."""
        return self._cleaned(lambda source: source.read_recording())

    def _cleaned(self, read: Callable[[Source], Clip]) -> Clip:
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder, "poses.npy"), self.values)
            try:
                if opened := self.stream.open_file(path):
                    return read(opened[1])
            except DataError as error:
                raise DataError(str(error).replace(str(path), str(self))) from error
        assert self.stream.meta.input.layout
        return Skeleton(self.values, self.stream.meta.input.layout)


def from_array(array: NDArray[Any], stream: Stream) -> Video | Poses:
    """Take an array, whose first axis is time, for the kind of clip that a stream reads."""
    found = f"not {array.dtype} of shape {array.shape}"
    if (layout := stream.meta.input.layout) is None:
        if array.dtype != np.uint8 or array.ndim != 4 or array.shape[-1] != 3 or not array.size:
            raise ValueError(f"video is uint8 frames x height x width x 3 (RGB), {found}")
        return Video(array)
    if array.size and (array.ndim not in (3, 4) or array.shape[-2] != len(layout)):
        raise ValueError(f"a skeleton is frames x [bodies x] {len(layout)} joints x coordinates, {found}")
    return Poses((array[:, None] if array.ndim == 3 else array).astype(np.float32), stream)
