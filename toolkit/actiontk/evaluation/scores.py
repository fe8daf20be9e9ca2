"""Scores: class probabilities for named clips, and the file that stores them."""

import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from actiontk.errors import DataError, some
from actiontk.files import PathLike, atomic_write

FORMAT_VERSION = 1
_FIELDS = ("ids", "labels", "classes", "probabilities")


@dataclass(frozen=True, eq=False)
class Scores:
    """A row of probabilities and a true label for each clip."""

    ids: Sequence[str]
    labels: NDArray[np.int64]
    classes: Sequence[str]
    probabilities: NDArray[np.floating]

    def __post_init__(self) -> None:
        clips, classes = len(self.ids), len(self.classes)
        if not clips:
            raise ValueError("it has no clips")
        if self.labels.shape != (clips,) or self.probabilities.shape != (clips, classes):
            raise ValueError(
                f"{clips} ids and {classes} classes do not match labels {self.labels.shape}"
                f" and probabilities {self.probabilities.shape}"
            )
        for what, names in [("clip ids", self.ids), ("classes", self.classes)]:
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"it has duplicate {what}: {some(repeated)}")
        values = self.probabilities
        self._refuse((self.labels < 0) | (self.labels >= classes), f"labels are not 0 to {classes - 1}")
        self._refuse(~np.isfinite(values).all(1), "scores are not finite")
        self._refuse(
            (values < 0).any(1) | (abs(values.sum(1) - 1) > 0.02),
            "scores are not probabilities that sum to 1",
        )

    def _refuse(self, wrong: NDArray[np.bool_] | np.bool_, problem: str) -> None:
        if wrong.any():
            raise ValueError(
                f"{problem} for {some([self.ids[row] for row in np.flatnonzero(wrong).tolist()])}"
            )

    def save(self, path: PathLike) -> None:
        """Write a ``.npz`` file that needs no pickle."""
        with atomic_write(Path(path)) as file:
            np.savez(
                file,
                format_version=FORMAT_VERSION,
                ids=np.array(self.ids, str),
                labels=self.labels,
                classes=np.array(self.classes, str),
                probabilities=self.probabilities,
            )

    @staticmethod
    def load(path: PathLike) -> "Scores":
        """Read and check a score file."""
        try:
            with open(path, "rb") as file:
                if not zipfile.is_zipfile(file):
                    raise ValueError("it is not a complete .npz archive")
                file.seek(0)
                archive = np.load(file, allow_pickle=False)
                wanted = {*_FIELDS, "format_version"} & set(archive)
                arrays = {name: np.asarray(archive[name]) for name in wanted}
            if int(arrays.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
                raise ValueError("a newer actiontk wrote it; upgrade to read it")
            if missing := [name for name in _FIELDS if name not in arrays]:
                raise ValueError(f"it lacks {', '.join(missing)}")
            ids, labels, classes, probabilities = (arrays[name] for name in _FIELDS)
            if ids.ndim != 1 or classes.ndim != 1:
                raise ValueError("its ids and classes must be flat lists")
            if labels.dtype.kind not in "iuf" or (labels % 1 != 0).any():
                raise ValueError("its labels must be class numbers, from 0")
            if probabilities.dtype.kind not in "iuf":
                raise ValueError("its probabilities must be numbers")
            return Scores(
                ids.astype(str).tolist(),
                labels.astype(np.int64),
                classes.astype(str).tolist(),
                probabilities.astype(np.result_type(probabilities, np.float32)),
            )
        except Exception as error:  # A damaged archive raises errors of a dozen types.
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"{path} is not a usable score file: {cause}.") from error
