"""Ultralytics's poses: the JSON of ``to_json()``, and the text files of ``save_txt``."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from actiontk import Detections, PoseFrames, Reader
from actiontk_zoo.layouts import COCO17
from actiontk_zoo.readers.file_start import file_start
from actiontk_zoo.readers.json_format import (
    JsonFormat,
    Person,
    numbers,
    one_frame,
    person_id,
    scored_detections,
    scored_pose,
)

_BEFORE_JOINTS = 5  # A line starts with the class and a box.
_POSE_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*\d+(?:[ \t]+[-+]?[\d.][-+\d.eE]*){10}")
_FILES_TRIED = 20


def _parse(content: Any) -> Detections:
    match content:
        case [list() | str(), *_]:
            frames = dict(enumerate(content))
        case list():
            frames = one_frame(content)
        case _:
            frames = {0: content}
    return scored_detections({number: _people(frame) for number, frame in frames.items()})


def _people(frame: Any) -> list[Person]:
    people = json.loads(frame) if isinstance(frame, str) else frame  # to_json() returns text.
    if not isinstance(people, list):
        raise ValueError("a frame in it is not a list of people")
    return [_person(person) for person in people]


def _person(person: Any) -> Person:
    match person:
        case {"keypoints": {"x": list(x), "y": list(y)} as points}:
            pose = scored_pose(numbers([x, y]).T, points.get("visible") or None)
            return pose, person_id(person.get("track_id"))
    raise ValueError("a person in it has no keypoints as Ultralytics writes them")


FORMAT = JsonFormat(
    "Ultralytics",
    signature=re.compile(r'"keypoints\\?"\s*:\s*\{'),
    parse=_parse,
    one_frame=re.compile(r"\s*\[\s*\{"),
)


@dataclass(frozen=True)
class UltralyticsLabels(PoseFrames):
    """A text file for each frame that has people. A line is a class, a box, the joints, a score and an id.

    The last two are there only if they were asked for.
    """

    suffixes: ClassVar[tuple[str, ...]] = (".txt",)
    first_number: ClassVar[int] = 1

    def parse_frame(self, path: Path) -> Detections:
        """Read a person from each line."""
        lines = [line.split() for line in path.read_text("utf-8-sig").splitlines()]
        return scored_detections({0: [self._person(fields) for fields in lines if fields]})

    def _person(self, fields: Sequence[str]) -> Person:
        values = numbers(fields[_BEFORE_JOINTS:])
        joints = len(self.options.layout or COCO17)
        if 0 <= len(values) - 2 * joints <= 2 and len(values) < 3 * joints:  # A model without scores.
            used = 2 * joints
            pose = scored_pose(values[:used].reshape(joints, 2))
        else:
            used = len(values) - len(values) % 3
            pose = scored_pose(values[:used])
        has_id = len(values) > used and fields[-1].isdecimal()
        return pose, int(fields[-1]) if has_id else None


class UltralyticsTextReader(Reader):
    """The folder that Ultralytics's save_txt writes for a pose model: NAME_FRAME.txt for each frame."""

    suffixes = UltralyticsLabels.suffixes

    def open_frames(self, folder: Path, names: Sequence[str]) -> dict[str, UltralyticsLabels]:
        """Claim the numbered files if the first that is not empty starts with a pose."""
        numbered = [name for name in names if Path(name).stem[-1:].isdecimal()]
        starts = (file_start(folder / name).strip() for name in numbered[:_FILES_TRIED])
        is_pose = _POSE_LINE.match(next(filter(None, starts), b""))
        return UltralyticsLabels.find(folder, numbered) if is_pose else {}
