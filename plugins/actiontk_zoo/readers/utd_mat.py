"""UTD-MHAD's MATLAB files: skeletons, and depth video."""

import os
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

import numpy as np
from numpy.typing import NDArray

from actiontk import (
    MAX_CLIP_BYTES,
    MAX_FRAMES,
    Clip,
    DataError,
    Detections,
    FileSource,
    PoseFile,
    Reader,
    Video,
)
from actiontk_zoo.layouts import UTD20

_DEPTH_MILLIMETRES, _DEPTH_GREYS = (2000, 3600), (255, 40)
_HEADER_BYTES = 128
_COMPRESSED = 15  # The type of an element that zlib has packed.
_BLOCK_BYTES = 2**14
_NUMERIC = {"double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


@dataclass(frozen=True)
class SkeletonMat(PoseFile):
    """A ``*_skeleton.mat`` file."""

    def parse(self) -> Detections:
        """Read joints x coordinates x frames."""
        return Detections.from_array(_frames(self.path, "d_skel")[:, None], layout=UTD20)


@dataclass(frozen=True)
class DepthMat(FileSource):
    """A ``*_depth.mat`` file, as grey video: near is bright, and the background is black."""

    clip_type: ClassVar[type[Clip]] = Video

    def read(self) -> Video:
        """Read height x width x frames of millimetres."""
        depths = _frames(self.path, "d_depth")
        if not depths.size or len(depths) > MAX_FRAMES:
            raise DataError(f"{self.path} has {len(depths):,} frames; a clip needs 1 to {MAX_FRAMES:,}.")
        greys = np.interp(np.arange(2**16), _DEPTH_MILLIMETRES, _DEPTH_GREYS).round().astype(np.uint8)
        greys[0] = 0
        with np.errstate(invalid="ignore"):
            frames = [greys[frame.astype(np.uint16)] for frame in depths]
        return Video(frames).map(lambda grey: grey[..., None].repeat(3, axis=-1))


class UTDSkeletonReader(Reader):
    """UTD-MHAD's *_skeleton.mat files."""

    suffixes = (".mat",)

    def open(self, path: Path) -> SkeletonMat | None:
        """Go by the name."""
        return SkeletonMat(path) if path.stem.lower().endswith("_skeleton") else None


class UTDDepthReader(Reader):
    """UTD-MHAD's *_depth.mat files, for models trained on them. Its grey scale suits only that room."""

    suffixes = (".mat",)
    automatic = False

    def open(self, path: Path) -> DepthMat | None:
        """Go by the name."""
        return DepthMat(path) if path.stem.lower().endswith("_depth") else None


def _frames(path: Path, variable: str) -> NDArray[Any]:
    """Read a MATLAB array, and move its last axis, time, to the front."""
    try:
        from scipy.io import loadmat, whosmat  # Slow to import, and a bundle's environment lacks it.

        with path.open("rb") as file:
            _check_expansion(file)
            kinds = {name: kind for name, _, kind in whosmat(file)}
            if variable in kinds and kinds[variable] not in _NUMERIC:
                raise ValueError(f"{variable} is of the class {kinds[variable]}, not an array of numbers")
            content = loadmat(file, variable_names=[variable])
    except Exception as error:  # A damaged file can raise nearly anything.
        raise DataError(f"{path} cannot be read as a MATLAB file: {error}.") from error
    if variable not in content:
        raise DataError(f"{path} has no variable {variable!r}.")
    array: np.ndarray = np.atleast_3d(content[variable])
    if array.ndim != 3 or array.dtype.kind not in "fiu":
        raise DataError(f"{path}: {variable} is {array.dtype} of shape {array.shape}, not 3 axes of numbers.")
    return np.moveaxis(array, -1, 0)


def _check_expansion(file: BinaryIO) -> None:
    """Refuse a file whose compressed parts are past the limit, without keeping what they hold."""
    order = "<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">"
    expanded = 0
    while len(tag := file.read(8)) == 8:
        kind, size = struct.unpack(f"{order}II", tag)
        if kind != _COMPRESSED:
            file.seek(size, os.SEEK_CUR)
            continue
        stream = zlib.decompressobj()
        while size and (block := file.read(min(size, _BLOCK_BYTES))):
            size -= len(block)
            expanded += len(stream.decompress(block))
            if expanded > MAX_CLIP_BYTES:
                raise ValueError(f"it expands to over {MAX_CLIP_BYTES >> 20} MiB, which is the limit")
    file.seek(0)
