"""The typed values that travel from a data set through the transforms."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from actiontk.data.array_bytes import pack_arrays, unpack_arrays
from actiontk.data.layouts import Layout
from actiontk.data.video.frames import (
    Frame,
    Frames,
    LazyFrames,
    ListedFrames,
    MappedFrames,
    Sizing,
    TimedFrame,
)
from actiontk.data.video.frames import Times as Times
from actiontk.data.video.jpeg_frames import JpegFrames

Indices = NDArray[np.intp]


class Clip(ABC):
    """One recording of an action. A subclass is a kind of clip."""

    kind: ClassVar[str]

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of frames."""

    @property
    @abstractmethod
    def frame_shape(self) -> tuple[int, ...]:
        """The shape of one frame, with channels last."""

    @abstractmethod
    def take(self, indices: Indices) -> Self:
        """Return the clip made of these frames."""

    @abstractmethod
    def to_array(self) -> NDArray[Any]:
        """Return the values that go into a batch."""

    @abstractmethod
    def to_bytes(self) -> bytes:
        """Serialise the clip for the cache."""

    @classmethod
    @abstractmethod
    def from_bytes(cls, data: memoryview) -> Self:
        """Read what ``to_bytes`` wrote."""

    @property
    def times(self) -> Times | None:
        """When each frame appears, in seconds; None if the clip does not know."""
        return None

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to classify, as in a skeleton of nobody. Other streams then decide."""
        return False


@dataclass(frozen=True, eq=False, init=False)
class Video(Clip):
    """RGB frames of one size. A backbone receives batch x 3 x time x height x width.

    Args:
        frames: An array, or any sequence of uint8 height x width x 3.
        times: When each frame appears, in seconds. Frames from a file or from the cache have their own.
    """

    kind: ClassVar[str] = "video"
    frames: Frames
    _lazy: LazyFrames = field(init=False, repr=False)

    def __init__(self, frames: Frames, times: ArrayLike | None = None) -> None:
        seconds = None if times is None else np.asarray(times, np.float64)
        if seconds is not None and seconds.shape != (len(frames),):
            raise ValueError(f"{len(frames)} frames need as many times, not {seconds.shape}")
        lazy = frames if isinstance(frames, LazyFrames) and seconds is None else ListedFrames(frames, seconds)
        object.__setattr__(self, "frames", frames)
        object.__setattr__(self, "_lazy", lazy)

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """Height, width and 3."""
        return next(iter(self.frames)).shape

    @property
    def times(self) -> Times | None:
        """When each frame appears, in seconds. For a file, this and ``len`` share one decoding pass."""
        return self._lazy.times

    def timed(self, max_fps: float | None = None) -> Iterator[TimedFrame]:
        """Yield each frame with its time in seconds, if known. A file of any length is decoded once.

        With ``max_fps``, only the first frame of every ``1 / max_fps`` seconds is converted and yielded.
        """
        return self._lazy.timed(max_fps)

    def reduced(self, size: int | Sizing) -> "Video":
        """Let a file's decoder shrink the frames where that is quicker. They keep their shape.

        Args:
            size: The smallest short side that will do, or a function from a frame's height and width to the
                smallest height and width that will do.
        """
        needed = (lambda height, width: (size, size)) if isinstance(size, int) else size
        return Video(self._lazy.reduced(needed))

    def as_stored(self) -> "Video":
        """Return a file's frames without making pixels square, tone mapping or scaling depth."""
        return Video(self._lazy.as_stored())

    def map(self, function: Callable[[Frame], Frame]) -> "Video":
        """Apply a function to each frame, when that frame is used."""
        return Video(MappedFrames(self._lazy, function))

    def take(self, indices: Indices) -> Self:
        """Return these frames, decoding each once. A file is read in one pass."""
        distinct = sorted(set(indices.tolist()))
        found = dict(zip(distinct, self._lazy.pick(distinct), strict=True))
        times = [found[index][0] for index in indices.tolist()]
        frames = [found[index][1] for index in indices.tolist()]
        return type(self)(frames, None if None in times else np.array(times))

    def to_array(self) -> NDArray[np.uint8]:
        """Return time x height x width x 3."""
        return np.stack(list(iter(self.frames)))  # Without iter, list would ask a file for its length.

    def to_bytes(self) -> bytes:
        """Compress each frame as JPEG, and keep the times."""
        return JpegFrames.encode(self._lazy.timed_clip())

    @classmethod
    def from_bytes(cls, data: memoryview) -> Self:
        """Return a video that decodes only the frames that are used."""
        return cls(JpegFrames(data))


@dataclass(frozen=True, eq=False)
class Skeleton(Clip):
    """Joint positions: time x bodies x joints x coordinates, with zeros for an absent body.

    A backbone receives batch x bodies x time x joints x coordinates. ``scores`` is a pose estimator's
    confidence, time x bodies x joints. It is kept apart so that no geometric transform takes it for a depth.
    ``ids`` names the person in each slot, time x bodies, with -1 for nobody.
    """

    kind: ClassVar[str] = "skeleton"
    joints: NDArray[np.float32]
    layout: Layout
    scores: NDArray[np.float32] | None = None
    times: Times | None = None
    ids: NDArray[np.int32] | None = None

    def __post_init__(self) -> None:
        if self.joints.ndim != 4 or self.joints.shape[2] != len(self.layout):
            raise ValueError(
                f"layout {self.layout.name!r} needs frames x bodies x {len(self.layout)} joints"
                f" x coordinates, not {self.joints.shape}"
            )

    def __len__(self) -> int:
        return len(self.joints)

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """Bodies, joints and coordinates."""
        return self.joints.shape[1:]

    @property
    def present(self) -> NDArray[np.bool_]:
        """Whether each body is seen in each frame: time x bodies."""
        return np.asarray(self.joints.any(axis=(2, 3)))

    @property
    def is_empty(self) -> bool:
        """Whether nobody is seen."""
        return not self.joints.any()

    def with_joints(self, joints: NDArray[Any]) -> Self:
        """Return other positions in the same layout. The rest stays, unless frames or bodies change."""
        joints = joints.astype(np.float32, copy=False)
        if joints.shape[:3] == self.joints.shape[:3]:
            return replace(self, joints=joints)
        return type(self)(joints, self.layout)

    def rearranged(self, function: Callable[[NDArray[np.float32]], NDArray[np.float32]]) -> Self:
        """Apply a function that picks, pads or reorders bodies or joints, to the scores too.

        The ids are dropped. To pick frames, use ``take``.
        """
        joints = function(self.joints).astype(np.float32, copy=False)
        scores = None if self.scores is None else function(self.scores[..., None])[..., 0]
        times = self.times if len(joints) == len(self) else None
        return type(self)(joints, self.layout, scores, times)

    def take(self, indices: Indices) -> Self:
        """Return these frames."""
        picked = {name: array[indices] for name, array in self._arrays().items()}
        return type(self)(layout=self.layout, **picked)

    def to_array(self) -> NDArray[np.float32]:
        """Return bodies x time x joints x coordinates."""
        return self.joints.swapaxes(0, 1)

    def to_bytes(self) -> bytes:
        """Write the layout and the arrays. Values that are not finite are refused here."""
        arrays = self._arrays()
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("some coordinates are not finite")
        arrays["joints"] = self.joints.astype(np.float32, copy=False)
        return pack_arrays(arrays, self.layout.json)

    @classmethod
    def from_bytes(cls, data: memoryview) -> Self:
        """Read what ``to_bytes`` wrote."""
        arrays, layout = unpack_arrays(data)
        return cls(layout=Layout.from_json(layout), **arrays)

    def _arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {"joints": self.joints, "scores": self.scores, "times": self.times, "ids": self.ids}
        return {name: array for name, array in arrays.items() if array is not None}
