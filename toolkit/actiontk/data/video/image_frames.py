"""Frames that are image files."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import imagesize
import numpy as np
from numpy.typing import NDArray

from actiontk.console import logger
from actiontk.data.opencv import cv2
from actiontk.data.video.depth import DEPTH_NOTE, depth_to_rgb, is_depth
from actiontk.data.video.frames import Frame, LazyFrames, Times, check_frame_size
from actiontk.errors import DataError


class ImageFrames(LazyFrames):
    """Image files. As in a video file, all are scaled to the size of the first."""

    def __init__(self, paths: Sequence[Path], times: Times | None = None, corrected: bool = True) -> None:
        self._paths = paths
        self._times = times
        self._corrected = corrected
        self._size_has_changed = False

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> Frame:
        if index == 0:
            return self._first
        frame = self._read(self._paths[index])
        if frame.shape == self._first.shape:
            return frame
        height, width, _ = self._first.shape
        if not self._size_has_changed:
            self._size_has_changed = True
            logger.warning(
                f"{self._paths[index]} is {frame.shape[1]}x{frame.shape[0]}, and the first image is"
                f" {width}x{height}. All are scaled to the first size."
            )
        return np.asarray(cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA))

    @property
    def times(self) -> Times | None:
        """The times that were given."""
        return self._times

    def as_stored(self) -> "ImageFrames":
        """Return these frames with 16-bit values cut to their top 8 bits."""
        return ImageFrames(self._paths, self._times, corrected=False)

    @cached_property
    def _first(self) -> Frame:
        if self._is_depth:
            logger.warning(DEPTH_NOTE)
        return self._read(self._paths[0])

    @cached_property
    def _is_depth(self) -> bool:
        if not self._corrected:
            return False
        image = _read_image(self._paths[0], keep_16_bit_grey=True)
        return image.ndim == 2 and is_depth(self._paths[0], image)

    def _read(self, path: Path) -> Frame:
        image = _read_image(path, keep_16_bit_grey=self._is_depth)
        return depth_to_rgb(path, image) if image.ndim == 2 else image


def _read_image(path: Path, keep_16_bit_grey: bool) -> NDArray[Any]:
    """Return uint8 RGB, or else uint16 height x width."""
    content = _checked_content(path)
    if keep_16_bit_grey:
        image = _decode(path, content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
        if image.ndim == 2 and image.dtype in (np.uint16, np.int16, np.int32):
            return image.clip(min=0).astype(np.uint16)
    return _decode(path, content, cv2.IMREAD_COLOR_RGB)


def _checked_content(path: Path) -> bytes:
    """Read a file once its header shows an image within the limit. OpenCV cannot tell without decoding."""
    try:
        with path.open("rb") as file:
            width, height = imagesize.get(file)
            if width <= 0:
                cause = "it is empty, truncated or another kind of file"
                raise DataError(f"{path} cannot be read as an image: {cause}.")
            check_frame_size(path, width, height)
            file.seek(0)
            return file.read()
    except OSError as error:
        raise DataError(f"{path} cannot be read as an image: {error.strerror}.") from error


def _decode(path: Path, content: bytes, flags: int) -> NDArray[Any]:
    image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if image is None:
        raise DataError(f"{path} cannot be read as an image: it is truncated or damaged.")
    return image
