"""A pickle for each clip, with one annotation as PYSKL and MMAction2 write them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from actiontk import Detections, PoseFile, Reader, Track
from actiontk_zoo.layouts import NTU25
from actiontk_zoo.readers.file_start import file_start
from actiontk_zoo.readers.plain_pickle import load_plain

_NTU_NAME = re.compile(r"S\d{3}C\d{3}P\d{3}R\d{3}A\d{3}")


@dataclass(frozen=True)
class PickledClip(PoseFile):
    """A dict with ``keypoint``, people x frames x joints x coordinates, and perhaps ``keypoint_score``."""

    drops_faint_poses: ClassVar[bool] = False  # Published annotations are used as their authors use them.

    def content(self) -> Mapping[str, Any]:
        """Return the annotation."""
        match load_plain(self.path):
            case ({"keypoint": _} as annotation) | [{"keypoint": _} as annotation]:
                return dict(annotation)
        raise ValueError("it is not one clip's annotation, a dict with the key 'keypoint'")

    def parse(self) -> Detections:
        """Join the positions and the scores."""
        annotation = self.content()
        values = np.asarray(annotation["keypoint"])
        if values.ndim != 4:
            raise ValueError(f"its keypoint is {values.shape}, not people x frames x joints x coordinates")
        if annotation.get("keypoint_score") is None:
            name = str(annotation.get("filename", annotation.get("frame_dir", "")))
            from_ntu = _NTU_NAME.search(name) and values.shape[2:] == (len(NTU25), 3)
            return Detections.from_array(values.swapaxes(0, 1), layout=NTU25 if from_ntu else None)
        scores = np.asarray(annotation["keypoint_score"])
        if scores.shape != values.shape[:3]:
            raise ValueError(f"its keypoint is {values.shape}, but its keypoint_score is {scores.shape}")
        if values.shape[-1] not in (2, 3) or {values.dtype.kind, scores.dtype.kind} - set("biuf"):
            raise ValueError("a joint in it is not 2 or 3 numbers and a score")
        scored = np.concatenate([values, scores[..., None]], axis=-1)
        return Detections.from_array(scored.swapaxes(0, 1), coordinates=values.shape[-1])

    def choose(self, tracks: list[Track]) -> list[Track]:
        """Keep the file's order, unless there are more people than slots."""
        return tracks if len(tracks) <= self.options.people else super().choose(tracks)


class PickledClipReader(Reader):
    """A .pkl file with one clip's keypoint array, as PYSKL and MMAction2 write it. No code in it is run."""

    suffixes = (".pkl", ".pickle")

    def open(self, path: Path) -> PickledClip | None:
        """Tell one clip from a whole data set's annotation file, and from other pickles, by its keys."""
        start = file_start(path)
        is_whole_set = b"annotations" in start or b"split" in start[:64]
        return PickledClip(path) if b"keypoint" in start and not is_whole_set else None
