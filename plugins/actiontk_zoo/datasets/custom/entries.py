"""A user's clips as a folder or a list gives them, before they have classes and splits."""

import math
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from actiontk import Source


class Span(NamedTuple):
    """A stretch of a recording, from ``start`` until just before ``end``, in seconds or in frames from 0."""

    start: float = 0.0
    end: float = math.inf
    in_frames: bool = False


@dataclass(frozen=True)
class Entry:
    """One clip.

    Attributes:
        place: Where it is listed, for messages.
        path: Its first file, if it has files of its own.
        name: Its folders and name without a suffix, in which groups are looked for. By default its id.
        recording: For a segment, the whole files by kind.
        span: For a segment, its part of them.
        has_twin: Whether another file of its kind has its name, as ``jump.mp4`` and ``jump.avi`` do.
    """

    place: str
    id: str
    label: str
    sources: Mapping[str, Source]
    split: str | None = None
    group: str | None = None
    path: Path | None = None
    name: str | None = None
    recording: Mapping[str, Source] | None = None
    span: Span = field(default_factory=Span)
    has_twin: bool = False


@dataclass(frozen=True)
class Remarks:
    """What a listing met: the problems that stop training, and the notes that do not."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def tidy(text: str) -> str:
    """Return text with single spaces, and with accents in the form that is the same on every system."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())
