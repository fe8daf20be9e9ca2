"""Skeletons in JSON: tell a file's format from its start, and hand it to that format's parser."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from actiontk import Detections, PoseFile, PoseFrames, Reader
from actiontk_zoo.readers import alphapose, mmpose, nw_ucla, openpose, stgcn, tracked_people, ultralytics
from actiontk_zoo.readers.file_start import START_BYTES, file_start
from actiontk_zoo.readers.json_format import JsonFormat

# The most particular signatures come first: several formats have the key "keypoints".
FORMATS = (
    nw_ucla.FORMAT,
    stgcn.FORMAT,
    openpose.FORMAT,
    tracked_people.FORMAT,
    alphapose.FORMAT,
    ultralytics.FORMAT,
    mmpose.FORMAT,
)
_GLANCE = 4096  # Nearly every file shows its format within this many bytes.
_EMPTY_FRAME = re.compile(r"\s*\[\s*\]\s*")


@dataclass(frozen=True)
class PoseJson(PoseFile):
    """One JSON file with all the frames of a clip."""

    def parse(self) -> Detections:
        """Parse the file in its format."""
        return _parse(self.path)


@dataclass(frozen=True)
class PoseJsonFolder(PoseFrames):
    """A folder with a numbered JSON file for each frame."""

    suffixes: ClassVar[tuple[str, ...]] = (".json",)

    def parse_frame(self, path: Path) -> Detections:
        """Parse the file in its format."""
        found = _parse(path)
        if found.length > 1:
            raise ValueError(f"it has {found.length:,} frames, but the other files have one each")
        return found


class PoseJsonReader(Reader):
    """The JSON of OpenPose, MMPose, Ultralytics, AlphaPose, ST-GCN and NW-UCLA, and tracks by person."""

    suffixes = PoseJsonFolder.suffixes

    def open(self, path: Path) -> PoseJson | None:
        """Claim any JSON but sound files of another sort, so that reading reports a broken one."""
        start = file_start(path)
        text = _text(start)
        if _format_of(text) or '"keypoints"' in text or not text.strip('[]," \t\r\n'):
            return PoseJson(path)
        try:
            if len(start) < START_BYTES:
                json.loads(start)
        except (ValueError, RecursionError):
            return PoseJson(path)
        return None

    def open_frames(self, folder: Path, names: Sequence[str]) -> dict[str, PoseJsonFolder]:
        """Claim the numbered files if the first and the last each hold one frame."""
        numbered = [name for name in names if any(map(str.isdecimal, name))]
        if numbered and all(_is_one_frame(folder / name) for name in (numbered[0], numbered[-1])):
            return PoseJsonFolder.find(folder, numbered)
        return {}


def _text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def _format_of(text: str) -> JsonFormat | None:
    for start in (text[:_GLANCE], text):
        for each in FORMATS:
            if each.signature.search(start):
                return each
    return None


def _is_one_frame(path: Path) -> bool:
    text = _text(file_start(path))
    found = _format_of(text)
    pattern = found.one_frame if found else None
    return bool(pattern.match(text) if pattern else _EMPTY_FRAME.fullmatch(text))


def _parse(path: Path) -> Detections:
    data = path.read_bytes()
    try:
        content = json.loads(data)
    except ValueError as error:
        raise ValueError(f"it is not valid JSON ({error})") from error
    text = _text(data)
    found = _format_of(text)
    if found:
        return found.parse(content)
    if isinstance(content, list) and all(frame in ([], "[]") for frame in content):
        return Detections.from_frames({number: [] for number in range(len(content))})
    raise ValueError(f"it is not the JSON of {', '.join(each.name for each in FORMATS)}")
