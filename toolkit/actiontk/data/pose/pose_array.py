"""What the axes of an array of poses mean, in a ``.npy`` file or in memory."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from actiontk.data.pose.detections import Detections
from actiontk.data.pose.pose_file import PoseFile
from actiontk.data.read_options import ReadOptions

_FEW_PEOPLE = 4
_CLEARLY = 2  # Poses change this many times less from frame to frame than from person to person.
_CROWD = 3  # People for each frame of a clip. More are in doubt, unless their movement settles it.
_COMPARED = 64  # Along each axis.


@dataclass(frozen=True, eq=False)
class PosesInMemory(PoseFile):
    """An array that is read as a file would be, so that it is repaired and ranked as in training."""

    values: NDArray[Any] = field(default_factory=lambda: np.zeros(0), repr=False)

    @staticmethod
    def of(values: NDArray[Any], options: ReadOptions) -> "PosesInMemory":
        """Wrap an array, which has no path."""
        return PosesInMemory(Path(), options, values)

    def __str__(self) -> str:
        return "The skeleton"

    def parse(self) -> Detections:
        """Return the array's poses."""
        return array_detections(self.values)


def array_detections(values: NDArray[Any], **known: Any) -> Detections:
    """Read frames x joints x numbers, or an array with frames and people as its first axes, in any order.

    ``known`` goes to ``Detections.from_array``.
    """
    if values.ndim not in (3, 4) or not 2 <= values.shape[-1] <= 4:
        raise ValueError(f"its shape is {values.shape}, not frames x [people x] joints x 2 to 4 values")
    if values.ndim == 3:
        return Detections.from_array(values[:, None], **known)
    could_be_swapped = values.size and values.shape[1] > max(len(values), _FEW_PEOPLE)
    if could_be_swapped and values.dtype.kind in "fiu" and _has_people_first(values):
        values = values.swapaxes(0, 1)
    return Detections.from_array(values, **known)


def _has_people_first(values: NDArray[Any]) -> bool:
    """Find time: it is the axis along which poses change least."""
    seen = np.flatnonzero(np.nan_to_num(values[:_COMPARED, :, 0, 0]).any(0))
    first = seen[0] if len(seen) else 0
    poses = values[:_COMPARED, first : first + _COMPARED, :, :2].astype(np.float64)
    poses[~poses.any(-1)] = np.nan
    along_second = _typical(np.diff(poses, axis=1))
    along_first = _typical(np.diff(poses, axis=0))
    if np.isnan(along_first):  # There is one person, or one frame. So compare with the size of a body.
        along_first = _typical(np.diff(poses, axis=2))
    if along_first > _CLEARLY * along_second:
        return True
    could_be_a_crowd = values.shape[1] < _CROWD * len(values)
    if along_second > _CLEARLY * along_first or np.isnan(along_second) or could_be_a_crowd:
        return False
    raise ValueError(
        f"its shape is {values.shape}, which may put people before frames. Save it as frames x people x"
        " joints x values, with fewer people than frames"
    )


def _typical(steps: NDArray[np.float64]) -> float:
    """Return the median length of the steps between joints that are seen, or NaN."""
    lengths = np.linalg.norm(steps, axis=-1)
    lengths = lengths[np.isfinite(lengths)]
    return float(np.median(lengths)) if len(lengths) else np.nan
