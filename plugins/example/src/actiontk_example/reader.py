"""A reader: it opens one file format, for training on a folder and for prediction alike."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from actiontk import Detections, PoseFile, Reader
from actiontk_example.layout import ARM


@dataclass(frozen=True)
class ArmFile(PoseFile):
    """One clip. For something other than skeletons, subclass ``FileSource`` and define ``read``."""

    def parse(self) -> Detections:
        """Return the poses as the file has them. actiontk adds the file's name to a ``ValueError``."""
        rows = np.loadtxt(self.path, ndmin=2, encoding="utf-8-sig")
        if rows.shape[1] != 1 + 2 * len(ARM):
            raise ValueError(f"a line of it must be a time, and x and y for {len(ARM)} joints")
        poses = rows[:, 1:].reshape(len(rows), 1, len(ARM), 2)  # Frames x people x joints x coordinates.
        return Detections.from_array(poses, layout=ARM, times=rows[:, 0])


class ExampleReader(Reader):
    """Text files named *.arm, with a line for each frame: its time in seconds, then each joint's x and y."""

    suffixes = (".arm",)

    def open(self, path: Path) -> ArmFile:
        """Claim every file with the suffix. Where formats share one, return None for the others' files."""
        return ArmFile(path)
