"""The typed values that travel from a data set through the transforms."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from typing_extensions import Self

from actiontk.data.layouts import Layout
from actiontk.data.video.frames import Frame, Frames, JpegFrames, MappedFrames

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

    @staticmethod
    def to_model(batch: torch.Tensor) -> torch.Tensor:
        """Turn a batch, already on the device, into a backbone's input."""
        return batch


@dataclass(frozen=True, eq=False)
class Video(Clip):
    """RGB frames of one size. A backbone receives batch x 3 x time x height x width."""

    kind: ClassVar[str] = "video"
    frames: Frames

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """Height, width and 3."""
        return next(iter(self.frames)).shape

    def map(self, function: Callable[[Frame], Frame]) -> "Video":
        """Apply a function to each frame, when that frame is used."""
        return Video(MappedFrames(self.frames, function))

    def take(self, indices: Indices) -> Self:
        """Return these frames, decoding each once."""
        decoded = {index: self.frames[index] for index in set(indices.tolist())}
        return type(self)([decoded[index] for index in indices.tolist()])

    def to_array(self) -> NDArray[np.uint8]:
        """Return time x height x width x 3."""
        return np.stack(list(self.frames))

    def to_bytes(self) -> bytes:
        """Compress each frame as JPEG."""
        return JpegFrames.encode(self.frames)

    @classmethod
    def from_bytes(cls, data: memoryview) -> Self:
        """Return a video that decodes only the frames that are used."""
        return cls(JpegFrames(data))

    @staticmethod
    def to_model(batch: torch.Tensor) -> torch.Tensor:
        """Standardise with ImageNet's statistics. The result is channels-last in memory."""
        x = batch.float()
        for channel, (mean, std) in enumerate([(123.675, 58.395), (116.28, 57.12), (103.53, 57.375)]):
            x[..., channel].sub_(mean).div_(std)
        return x.movedim(-1, 1)


@dataclass(frozen=True, eq=False)
class Skeleton(Clip):
    """Joint positions: time x bodies x joints x coordinates, with zeros for an absent body.

    A backbone receives batch x bodies x time x joints x coordinates. ``scores`` is a pose estimator's
    confidence, time x bodies x joints. It is kept apart so that no geometric transform takes it for a depth.
    """

    kind: ClassVar[str] = "skeleton"
    joints: NDArray[np.float32]
    layout: Layout
    scores: NDArray[np.float32] | None = None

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

    def with_joints(self, joints: NDArray[Any]) -> Self:
        """Return other positions in the same layout. The scores stay, unless frames or bodies change."""
        scores = self.scores if joints.shape[:3] == self.joints.shape[:3] else None
        return type(self)(joints.astype(np.float32, copy=False), self.layout, scores)

    def rearranged(self, function: Callable[[NDArray[np.float32]], NDArray[np.float32]]) -> Self:
        """Apply a function that picks, pads or reorders frames, bodies or joints, to the scores too."""
        scores = None if self.scores is None else function(self.scores[..., None])[..., 0]
        return type(self)(function(self.joints).astype(np.float32, copy=False), self.layout, scores)

    def take(self, indices: Indices) -> Self:
        """Return these frames."""
        return self.rearranged(lambda values: values[indices])

    def to_array(self) -> NDArray[np.float32]:
        """Return bodies x time x joints x coordinates."""
        return self.joints.swapaxes(0, 1)

    def to_bytes(self) -> bytes:
        """Write a header, the positions and the scores. Broken values never get past this point."""
        arrays = [self.joints] if self.scores is None else [self.joints, self.scores]
        if not all(np.isfinite(array).all() for array in arrays):
            raise ValueError("some coordinates are not finite")
        header = json.dumps([self.joints.shape, self.layout.json]).encode()
        header += b" " * (-len(header) % 4)  # Keeps the floats aligned.
        parts = [array.astype("<f4").tobytes() for array in arrays]
        return b"".join([len(header).to_bytes(4, "little"), header, *parts])

    @classmethod
    def from_bytes(cls, data: memoryview) -> Self:
        """Read what ``to_bytes`` wrote."""
        start = 4 + int.from_bytes(data[:4], "little")
        shape, layout = json.loads(bytes(data[4:start]))
        values, count = np.frombuffer(data[start:], "<f4").copy(), math.prod(shape)
        scores = values[count:].reshape(shape[:3]) if len(values) > count else None
        return cls(values[:count].reshape(shape), Layout.from_json(layout), scores)
