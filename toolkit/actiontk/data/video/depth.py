"""16-bit grey frames, which are usually a depth camera's distances in millimetres."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from actiontk.data.opencv import cv2
from actiontk.data.video.frames import Frame
from actiontk.errors import DataError

DEPTH_NOTE = (
    "16-bit grey frames are read as depth in millimetres: 500 becomes grey 15, 4,500 becomes 240,"
    " and 10,000 or more is white."
)

_FARTHEST = 10_000
_GREY_LEVELS = np.interp(np.arange(2**16), [0, 500, 4500, _FARTHEST], [0, 15, 240, 255]).round().astype("u1")
_PICTURE_MEDIAN = 2**14  # As a depth this would be 16 m, which is beyond a depth camera's reach.


def is_depth(name: Path | str, values: NDArray[np.uint16]) -> bool:
    """Tell depth from a grey picture that uses all 16 bits. A frame that could be either is refused."""
    median, upper_quartile = _typical_values(values)
    if upper_quartile <= _FARTHEST:
        return True
    if median >= _PICTURE_MEDIAN:
        return False
    raise _unclear(name, median)


def depth_to_rgb(name: Path | str, values: NDArray[np.uint16]) -> Frame:
    """Scale millimetres to grey, in the same way for every frame of every file."""
    median, _ = _typical_values(values)
    if median >= _PICTURE_MEDIAN:  # It was a picture that starts in the dark.
        raise _unclear(name, median)
    return np.asarray(cv2.cvtColor(_GREY_LEVELS.take(values), cv2.COLOR_GRAY2RGB))


def _typical_values(values: NDArray[np.uint16]) -> tuple[int, int]:
    """Return the median and the upper quartile, without the two values that mean 'no reading'."""
    sample = values[::4, ::4]
    readings = np.sort(sample[(sample > 0) & (sample < 2**16 - 1)])
    if not len(readings):
        return 0, 0
    return int(readings[len(readings) // 2]), int(readings[len(readings) * 3 // 4])


def _unclear(name: Path | str, median: int) -> DataError:
    return DataError(
        f"{name} is 16-bit grey, with values around {median:,}: it is neither clearly depth in millimetres"
        " nor a picture that uses the whole range. Save it in millimetres, or with 8 bits."
    )
