"""Skeletons in PYSKL's and MMAction2's annotation files."""

import functools
import hashlib
import re
import reprlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from actiontk import DataError
from actiontk.utils import some, suggest
from actiontk_zoo.datasets.custom.base import OwnDataset
from actiontk_zoo.datasets.custom.entries import Entry, Remarks
from actiontk_zoo.readers.pickled_clip import PickledClip
from actiontk_zoo.readers.plain_pickle import load_plain

_SPLIT = re.compile(r"(.*?)[_-]?(train|val|test)(?:ing|idation|id)?[_-]?(.*)", re.IGNORECASE)
_NTU_NAME = re.compile(r"S\d{3}C\d{3}(P\d{3})R\d{3}A\d{3}")


@dataclass(frozen=True)
class PickledPoses(PickledClip):
    """One annotation of a pickle, which is already in memory."""

    position: int = 0
    name: str = ""
    annotation: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.name} in {self.path}"

    def content(self) -> Mapping[str, Any]:
        """Return the annotation."""
        return self.annotation

    def identity(self) -> str:
        """Identify the poses themselves, so that a clip is still known when the file has grown."""
        try:
            poses = np.ascontiguousarray(self.annotation["keypoint"], np.float32)
        except (TypeError, ValueError, OverflowError):  # Reading reports it.
            return super().identity()
        return hashlib.sha256(poses.tobytes()).hexdigest()


class PosePickle(OwnDataset):
    """Skeletons in a PYSKL or MMAction2 annotation file (.pkl), read without running any of its code.

    Args:
        root: The file.
        protocol: Which of its splits: xsub for xsub_train and xsub_val, 2 for train2 and test2. By default
            the first.
        layout: The skeletons' joints: a built-in layout's name, or bones. By default, told from the file.
        people: How many people the model sees.
        coordinates: 2 if a joint's third number is a score, 3 if a depth. By default, told from the file.
        classes: The names of the numbered classes, or a text file with one on each line.
        first_label: The first class's number, where the labels leave that open.
        test_share: The share that is held out if the file has no test split. 1 makes every clip a test clip.
        test_groups: Instead, hold out exactly these groups.
        fps: The skeletons' frame rate.
        group: A regular expression that finds the person in a clip's name, or False for no groups.
        seed: Another seed holds out other clips.
    """

    kinds = ("skeleton",)

    def __init__(
        self, root: str = "data/poses.pkl", protocol: str | int | None = None, **options: Any
    ) -> None:
        super().__init__(root, **options)
        self.protocol = None if protocol is None else str(protocol).lower()

    @classmethod
    def options_for(cls, path: Path) -> dict[str, Any] | None:
        """Claim .pkl files."""
        return {"root": str(path)} if path.suffix.lower() in (".pkl", ".pickle") and path.is_file() else None

    def entries(self, remarks: Remarks) -> Iterator[Entry]:
        """Yield the annotations that the protocol uses."""
        annotations, lists = _load(self.root, PickledPoses(self.root).fingerprint())
        splits, names, unused = self._splits_by_name(lists, remarks), set(), []
        for position, annotation in enumerate(annotations):
            fields = annotation if isinstance(annotation, dict) else {}
            name = str(fields.get("filename", fields.get("frame_dir", position)))
            place, label = f"{self.root}, annotation {position} ({name})", fields.get("label")
            names.add(name)
            if splits and name not in splits:
                unused.append(name)
            elif "keypoint" not in fields:
                remarks.problems.append(f"{place}: it has no keypoint.")
            elif not isinstance(label, int | float | str):
                remarks.problems.append(f"{place}: it needs one label, not {reprlib.repr(label)}.")
            else:
                source = PickledPoses(self.root, position=position, name=name, annotation=fields)
                ntu_name = _NTU_NAME.search(name)
                person = ntu_name[1] if ntu_name and not splits else None
                for split in splits.get(name) or [None]:
                    yield Entry(place, name, str(label), {"skeleton": source}, split, person)
        if unused:
            remarks.notes.append(f"{len(unused):,} clips are in no split, and are left out: {some(unused)}.")
        if absent := [name for name in splits if name not in names]:
            remarks.notes.append(
                f"The splits name {len(absent):,} clips without an annotation: {some(absent)}."
            )

    def _splits_by_name(self, lists: Mapping[Any, Any], remarks: Remarks) -> dict[str, list[str | None]]:
        protocols: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, names in lists.items():
            if (match := _SPLIT.fullmatch(str(key))) and isinstance(names, list | tuple | set | np.ndarray):
                protocols[(match[1] + match[3]).lower()][match[2].lower()] = names
        if lists and not protocols:
            raise DataError(f"{self.root} has no list named train, val or test, only {some(list(lists))}.")
        if self.protocol is not None and self.protocol not in protocols:
            raise DataError(
                f"{self.root} has no protocol {self.protocol!r}. {suggest(self.protocol, protocols)}"
            )
        chosen = next(iter(protocols), "") if self.protocol is None else self.protocol
        if self.protocol is None and len(protocols) > 1:
            remarks.notes.append(
                f"Using the protocol {chosen!r}. dataset.protocol can be {', '.join(protocols)}."
            )
        splits: dict[str, list[str | None]] = defaultdict(list)
        for split, names in protocols[chosen].items():
            for name in dict.fromkeys(map(str, names)):
                splits[name].append(split)
        return splits


@functools.lru_cache(maxsize=1)
def _load(path: Path, fingerprint: str) -> tuple[Sequence[Any], Mapping[Any, Any]]:
    """Return the annotations and the split lists. A run asks several times, and the file can be gigabytes."""
    match load_plain(path):
        case {"annotations": list(annotations), "split": dict(lists)}:
            return annotations, lists
        case {"annotations": list(annotations)} | list(annotations):
            return annotations, {}
        case {"keypoint": _}:
            raise DataError(
                f"{path} holds one clip. Put such files in a folder for each class, and give that."
            )
    raise DataError(f"{path} is not an annotation file: it has neither 'annotations' nor a list of them.")
