"""Skeletons in NumPy's ``.npy`` files: one for each clip, or one for each frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from actiontk import Detections, Layout, PoseFile, PoseFrames, Reader
from actiontk.utils import array_detections
from actiontk_zoo.readers import mediapipe, movenet


@dataclass(frozen=True)
class PoseArray(PoseFile):
    """An array whose first axis is time."""

    def parse(self) -> Detections:
        """Tell the format from the shape."""
        return _detections(_mapped(self.path), self.options.layout)


@dataclass(frozen=True)
class PoseArrayFolder(PoseFrames):
    """A folder with a numbered array for each frame."""

    suffixes: ClassVar[tuple[str, ...]] = (".npy",)

    def parse_frame(self, path: Path) -> Detections:
        """Read the array as a clip of one frame. It is copied, since each mapped file stays open."""
        values = _mapped(path)
        if not _is_frame(values.shape):
            raise ValueError(f"its shape is {values.shape}, which is not one frame")
        return _detections(np.array(values)[None], self.options.layout)


class PoseArrayReader(Reader):
    """Skeletons as .npy arrays: frames x [people x] joints x values, MediaPipe's rows, or MoveNet's."""

    suffixes = PoseArrayFolder.suffixes

    def open(self, path: Path) -> PoseArray:
        """Claim every file with the suffix."""
        return PoseArray(path)

    def open_frames(self, folder: Path, names: Sequence[str]) -> dict[str, PoseArrayFolder]:
        """Claim the files if the first and the last each have the shape of one frame."""
        try:
            are_frames = all(_is_frame(_mapped(folder / name).shape) for name in (names[0], names[-1]))
        except (OSError, ValueError):
            return {}  # Each is then a clip, and reading reports the fault.
        return PoseArrayFolder.find(folder, names) if are_frames else {}


def _mapped(path: Path) -> NDArray[Any]:
    """Map the file, so that its size is checked before it is read, and nothing in it is unpickled."""
    if path.exists() and not path.is_file():
        raise ValueError("it is not a file")
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (SyntaxError, TokenError, TypeError, OverflowError) as error:
        raise ValueError("its header is damaged") from error


def _is_frame(shape: tuple[int, ...]) -> bool:
    is_one_pose = len(shape) == 2 and 2 <= shape[1] <= 4
    return len(shape) == 1 or is_one_pose or shape in movenet.FRAME_SHAPES


def _detections(values: NDArray[Any], layout: Layout | None) -> Detections:
    if values.dtype.kind not in "fiu":
        raise ValueError(f"it holds {values.dtype.name}, not numbers")
    if values.shape[1:] in movenet.FRAME_SHAPES:
        return movenet.detections(values)
    if values.ndim != 2:
        return array_detections(values)
    length, width = values.shape
    if layout is not None and width in (2 * len(layout), 3 * len(layout), 4 * len(layout)):
        return array_detections(values.reshape(length, len(layout), width // len(layout)))
    return mediapipe.flat_detections(values)
