"""The ``.npz`` skeleton files that ``actiontk pose`` writes."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from actiontk import Detections, Layout, PoseFile, Reader
from actiontk.utils import read_npz

_MEMBERS = frozenset({"joints.npy", "layout.npy"})


@dataclass(frozen=True)
class SkeletonArchive(PoseFile):
    """An archive of ``joints`` and ``layout``, and perhaps ``scores``, ``times`` and ``ids``."""

    may_be_empty: ClassVar[bool] = True
    drops_faint_poses: ClassVar[bool] = False  # The estimator has dropped them.

    def parse(self) -> Detections:
        """Return the poses, with the layout and the times that the file states."""
        arrays = read_npz(self.path)
        if "joints" not in arrays or "layout" not in arrays:
            raise ValueError("it lacks joints or a layout")
        values = _numbers(arrays, "joints")
        if values.ndim != 4 or values.shape[-1] not in (2, 3) or not values.size:
            raise ValueError(
                f"its joints have the shape {values.shape}, not frames x people x joints x 2 or 3"
            )
        coordinates = values.shape[-1]
        if "scores" in arrays:
            scores = _numbers(arrays, "scores")
            if scores.shape != values.shape[:3]:
                raise ValueError("its scores are not one for each joint")
            values = np.concatenate([values, scores[..., np.newaxis]], axis=-1)
        times = _numbers(arrays, "times").astype(np.float64) if "times" in arrays else None
        layout = _layout(str(arrays["layout"]))
        return Detections.from_array(
            values, arrays.get("ids"), coordinates=coordinates, layout=layout, times=times
        )


class SkeletonNpzReader(Reader):
    """The .npz skeleton files that ``actiontk pose`` writes, with their layout, times and people's ids."""

    suffixes = (".npz",)

    def open(self, path: Path) -> SkeletonArchive | None:
        """Claim an archive with joints and a layout, and a damaged one, so that reading reports it."""
        try:
            with zipfile.ZipFile(path) as archive:
                return SkeletonArchive(path) if _MEMBERS.issubset(archive.namelist()) else None
        except (OSError, zipfile.BadZipFile):
            return SkeletonArchive(path)


def _numbers(arrays: dict[str, NDArray[Any]], name: str) -> NDArray[Any]:
    if arrays[name].dtype.kind not in "fiu":
        raise ValueError(f"its {name} are not numbers")
    return arrays[name]


def _layout(text: str) -> Layout:
    try:
        return Layout.from_json(text)
    except (ValueError, TypeError, LookupError) as error:
        raise ValueError("its layout is not the JSON text of a layout") from error
