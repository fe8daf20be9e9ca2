"""Scores: class probabilities for named clips, and the file that stores them."""

import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from actiontk.console import size
from actiontk.errors import DataError, some
from actiontk.files import PathLike, atomic_write

FORMAT_VERSION = 1
_FIELDS = ("ids", "labels", "classes", "probabilities")
MAX_EXPANDED_BYTES = 10**9  # Kinetics-700's 65,000 test clips take a third of this in float64.
MAX_CLIPS = 5_000_000


@dataclass(frozen=True, eq=False)
class Scores:
    """A row of probabilities and a true label for each clip.

    Attributes:
        groups: Each clip's person or recording, or "" where it has none. Intervals and comparisons treat the
            clips of one group as dependent.
    """

    ids: Sequence[str]
    labels: NDArray[np.int64]
    classes: Sequence[str]
    probabilities: NDArray[np.floating]
    groups: Sequence[str] | None = None

    def __post_init__(self) -> None:
        clips, classes = len(self.ids), len(self.classes)
        if not clips:
            raise ValueError("it has no clips")
        if self.labels.shape != (clips,) or self.probabilities.shape != (clips, classes):
            raise ValueError(
                f"{clips} ids and {classes} classes do not match labels {self.labels.shape}"
                f" and probabilities {self.probabilities.shape}"
            )
        if self.groups is not None and len(self.groups) != clips:
            raise ValueError(f"it has {clips} ids, but {len(self.groups)} groups")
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

    def untested_classes(self) -> list[str]:
        """Name the classes that have no clip."""
        present = set(self.labels.tolist())
        return [name for label, name in enumerate(self.classes) if label not in present]

    @staticmethod
    def concatenate(parts: Sequence["Scores"]) -> "Scores":
        """Join the scores of different clips, which have the same classes."""
        ids = [clip for part in parts for clip in part.ids]
        groups = [group for part in parts for group in part.groups or [""] * len(part.ids)]
        labels = np.concatenate([part.labels for part in parts])
        probabilities = np.concatenate([part.probabilities for part in parts])
        return Scores(ids, labels, parts[0].classes, probabilities, groups)

    def save(self, path: PathLike) -> None:
        """Write a ``.npz`` file that needs no pickle."""
        optional: dict[str, Any] = {} if self.groups is None else {"groups": np.array(self.groups, str)}
        with atomic_write(Path(path)) as file:
            np.savez(
                file,
                format_version=FORMAT_VERSION,
                ids=np.array(self.ids, str),
                labels=self.labels,
                classes=np.array(self.classes, str),
                probabilities=self.probabilities,
                **optional,
            )

    @staticmethod
    def load(path: PathLike) -> "Scores":
        """Read and check a score file."""
        try:
            arrays = _read_arrays(path)
            if int(arrays.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
                raise ValueError("a newer actiontk wrote it; upgrade to read it")
            if missing := [name for name in _FIELDS if name not in arrays]:
                raise ValueError(f"it lacks {', '.join(missing)}")
            ids, labels, classes, probabilities = (arrays[name] for name in _FIELDS)
            if ids.ndim != 1 or classes.ndim != 1:
                raise ValueError("its ids and classes must be flat lists")
            if max(len(ids), len(classes)) > MAX_CLIPS:
                raise ValueError(f"it has over {MAX_CLIPS:,} clips or classes, which is the limit")
            if labels.dtype.kind not in "iuf" or (labels % 1 != 0).any():
                raise ValueError("its labels must be class numbers, from 0")
            if probabilities.dtype.kind not in "iuf":
                raise ValueError("its probabilities must be numbers")
            return Scores(
                ids.astype(str).tolist(),
                labels.astype(np.int64),
                classes.astype(str).tolist(),
                probabilities.astype(np.result_type(probabilities, np.float32)),
                arrays["groups"].astype(str).tolist() if "groups" in arrays else None,
            )
        except Exception as error:  # A damaged archive raises errors of a dozen types.
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"{path} is not a usable score file: {cause}.") from error


def _read_arrays(path: PathLike) -> dict[str, NDArray[Any]]:
    """Read the arrays that a score file may have, unless they would expand past the limit."""
    with open(path, "rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is not a complete .npz archive")
        file.seek(0)
        archive = np.load(file, allow_pickle=False)
        wanted = {*_FIELDS, "groups", "format_version"} & set(archive)
        members = [item for item in archive.zip.infolist() if item.filename.removesuffix(".npy") in wanted]
        expanded = sum(item.file_size for item in members)
        if expanded > MAX_EXPANDED_BYTES:
            raise ValueError(f"it expands to {size(expanded)}, and the limit is {size(MAX_EXPANDED_BYTES)}")
        arrays = {name: np.asarray(archive[name]) for name in wanted}
    # Narrow types widen when they are converted, so the number of values has a limit too.
    if sum(array.size for array in arrays.values()) > MAX_EXPANDED_BYTES // 8:
        raise ValueError(f"it has over {MAX_EXPANDED_BYTES // 8:,} values, which is the limit")
    return arrays
