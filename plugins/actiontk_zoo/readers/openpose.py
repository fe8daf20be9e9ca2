"""OpenPose's JSON, of any version: a file for each frame, or those frames gathered in one file."""

import re
from typing import Any

from actiontk import Detections
from actiontk_zoo.layouts import OPENPOSE18, OPENPOSE25
from actiontk_zoo.readers.json_format import (
    JsonFormat,
    Person,
    image_numbers,
    person_id,
    scored_detections,
    scored_pose,
)

# From the newest version to the oldest. AlphaPose writes the last with --format cmu.
_POSE_KEYS = ("pose_keypoints_2d", "pose_keypoints", "body_parts", "joints")


def _parse(content: Any) -> Detections:
    match content:
        case {"people": _} | {"bodies": _}:
            frames = {0: content}
        case dict():  # AlphaPose's --format open keys the frames by their images.
            frames = dict(zip(image_numbers(list(content)), content.values(), strict=True))
        case list():
            frames = dict(enumerate(content))
        case _:
            raise ValueError("it is not OpenPose's JSON")
    people = {number: _people(frame) for number, frame in frames.items()}
    return scored_detections(people, (OPENPOSE18, OPENPOSE25))


def _people(frame: Any) -> list[Person]:
    match frame:
        case {"people": list(people)} | {"bodies": list(people)}:
            return [_person(person) for person in people]
        case []:
            return []
    raise ValueError("a frame in it has no list of people")


def _person(person: Any) -> Person:
    for key in _POSE_KEYS:
        if isinstance(person, dict) and person.get(key):
            return scored_pose(person[key]), person_id(person.get("person_id"))
    raise ValueError("a person in it has no pose_keypoints_2d")


FORMAT = JsonFormat(
    "OpenPose",
    signature=re.compile(r'"(?:people|bodies)"\s*:\s*\[\s*[{\]]'),
    parse=_parse,
    one_frame=re.compile(r'\s*\{[^{]*"(?:people|bodies)"'),
)
