"""Read NumPy's ``.npz`` archives without running code, and without expanding them past a limit."""

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from actiontk.data.limits import MAX_CLIP_BYTES
from actiontk.errors import DataError


def read_npz(path: Path, limit: int = MAX_CLIP_BYTES) -> dict[str, NDArray[Any]]:
    """Return an archive's arrays by name. One that would expand to over ``limit`` bytes is refused."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            size = sum(member.file_size for member in members)  # zipfile never reads past these sizes.
            if size > limit:
                raise ValueError(
                    f"it expands to {size / 2**20:,.0f} MiB, and the limit is {limit >> 20:,} MiB"
                )
            return {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}
    except Exception as error:  # A damaged archive or header can raise nearly anything.
        cause = getattr(error, "strerror", None) or str(error).rstrip(".") or type(error).__name__
        raise DataError(f"{path} cannot be read as a NumPy archive: {cause}.") from error


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    """Check the header first, since NumPy allocates what it states."""
    npy = np.lib.format
    with archive.open(member) as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)
        if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
            raise ValueError(f"{member.filename} is shorter than its header says")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
