"""Skeletons in NumPy's ``.npy`` files."""

from dataclasses import dataclass
from tokenize import TokenError

import numpy as np

from actiontk_zoo.readers.poses import CROWD, PoseFile, Recording

_FEW_FRAMES = 4


@dataclass(frozen=True)
class PoseArray(PoseFile):
    """Frames x joints x values, or frames x people x joints x values."""

    def parse(self, max_frames: float) -> Recording:
        """Map the file, so that its size is checked before it is read, and nothing in it is unpickled."""
        try:
            values = np.lib.format.open_memmap(self.path, mode="r")
        except (SyntaxError, TokenError, TypeError) as error:
            raise ValueError("its header is damaged") from error
        if values.ndim not in (3, 4) or not 2 <= values.shape[-1] <= 4:
            raise ValueError(f"its shape is {values.shape}, not frames x [people x] joints x 2 to 4 values")
        if values.ndim == 4 and len(values) <= _FEW_FRAMES and values.shape[1] > CROWD:
            raise ValueError(
                f"its shape is {values.shape}, which seems to put people before frames; swap them"
            )
        return self.from_array(values if values.ndim == 4 else values[:, None], max_frames)
