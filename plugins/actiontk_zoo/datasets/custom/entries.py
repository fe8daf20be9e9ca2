"""A user's clips as a folder or a list gives them, before they have classes and splits."""

import math
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from actiontk import Source

_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
SPLIT_NAMES = _SPLITS | {
    f"{name}{gap}{word}": split
    for name, split in _SPLITS.items()
    for gap in ("", " ", "_", "-")
    for word in ("set", "data", "videos", "clips")
}
WHOLE = (0.0, math.inf)


@dataclass(frozen=True)
class Entry:
    """One clip. ``place`` says where it is listed, for messages.

    It is the stretch ``span`` of the files ``paths``. Entries of one ``recording`` belong together even if
    their files differ, as ``jump.mp4`` and ``jump.avi`` do.
    """

    place: str
    id: str
    label: str
    sources: Mapping[str, Source]
    split: str | None = None
    group: str | None = None
    paths: tuple[Path, ...] = ()
    span: tuple[float, float] = WHOLE
    recording: str | None = None


@dataclass(frozen=True)
class Remarks:
    """What a listing met: the problems that stop training, and the notes that do not."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def tidy(text: str) -> str:
    """Return text with single spaces, and with accents in the form that is the same on every system."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())
