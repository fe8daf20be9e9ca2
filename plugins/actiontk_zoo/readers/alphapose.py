"""AlphaPose's ``alphapose-results.json``, and the file that its tracker PoseFlow writes."""

import re
from collections import defaultdict
from typing import Any

from actiontk import LAYOUTS, Detections
from actiontk_zoo.layouts import COCO17
from actiontk_zoo.readers.json_format import (
    JsonFormat,
    image_numbers,
    person_id,
    scored_detections,
    scored_pose,
)


def _parse(content: Any) -> Detections:
    if isinstance(content, dict) and all(isinstance(people, list) for people in content.values()):
        listed = [(image, person) for image, people in content.items() for person in people]
    elif isinstance(content, list):
        listed = [
            (person.get("image_id") if isinstance(person, dict) else None, person) for person in content
        ]
    else:
        raise ValueError("it is not AlphaPose's list of poses")
    if not all(
        image is not None and isinstance(person, dict) and "keypoints" in person for image, person in listed
    ):
        raise ValueError("a pose in it has no image_id or no keypoints")
    frames = defaultdict(list)
    for number, (_, person) in zip(image_numbers([image for image, _ in listed]), listed, strict=True):
        name = person_id(person.get("idx", person.get("track_id")))
        frames[number].append((scored_pose(person["keypoints"]), name))
    return scored_detections(frames, (COCO17, LAYOUTS["halpe26"]))


FORMAT = JsonFormat(
    "AlphaPose",
    # A list whose first item has a flat list of keypoints and an image, or an object keyed by images.
    signature=re.compile(
        r'\A\s*(?:\[\s*\{(?=[^{]*"image_id")|\{\s*"[^"]*\d\.[a-zA-Z]+"\s*:\s*\[[^{]*\{)[^{]*"keypoints"\s*:\s*\[\s*[^[\s]'
    ),
    parse=_parse,
)
