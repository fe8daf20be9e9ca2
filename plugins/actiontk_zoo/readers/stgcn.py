"""The JSON of ST-GCN's Kinetics-skeleton: ``data`` lists the frames, each with its ``skeleton`` list."""

import re
from typing import Any

from actiontk import Detections
from actiontk_zoo.layouts import OPENPOSE18, OPENPOSE25
from actiontk_zoo.readers.json_format import (
    JsonFormat,
    Person,
    by_frame_number,
    scored_detections,
    scored_pose,
)


def _parse(content: Any) -> Detections:
    if not isinstance(content, dict) or not isinstance(content.get("data"), list):
        raise ValueError("it has no list of frames under 'data'")
    frames = by_frame_number(content["data"], "frame_index", first=1)
    people = {number: _people(frame) for number, frame in frames.items()}
    return scored_detections(people, (OPENPOSE18, OPENPOSE25))


def _people(frame: dict[str, Any]) -> list[Person]:
    people = frame.get("skeleton")
    if not isinstance(people, list) or not all(isinstance(each, dict) and "pose" in each for each in people):
        raise ValueError(f"its frame {frame['frame_index']} has no 'skeleton' list of poses")
    return [(scored_pose(person["pose"], person.get("score")), None) for person in people]


FORMAT = JsonFormat(
    "ST-GCN",
    signature=re.compile(r'"data"\s*:\s*\[\s*(?:\{\s*"(?:frame_index|skeleton)"|\]\s*,\s*"label")'),
    parse=_parse,
)
