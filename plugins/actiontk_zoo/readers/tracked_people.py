"""Tracks by person, as ``{person: {frame: {"keypoints": [x, y, score, ...]}}}``.

Data sets for detecting unusual behaviour from poses are published so, made from AlphaPose's output.
"""

import re
from collections import defaultdict
from typing import Any

from actiontk import Detections
from actiontk_zoo.readers.json_format import JsonFormat, image_numbers, scored_detections, scored_pose

_FEW_PEOPLE = 4


def _parse(content: Any) -> Detections:
    if not isinstance(content, dict) or not all(isinstance(track, dict) for track in content.values()):
        raise ValueError("it is not an object with a track for each person")
    listed = [(name, image, pose) for name, track in content.items() for image, pose in track.items()]
    frames = defaultdict(list)
    for number, (name, _, pose) in zip(image_numbers([image for _, image, _ in listed]), listed, strict=True):
        if not isinstance(pose, dict) or "keypoints" not in pose:
            raise ValueError(f"a pose of the person {name[:40]} has no keypoints")
        frames[number].append((scored_pose(pose["keypoints"]), int(name) if name.isdecimal() else name))
    if len(content) > max(len(frames), _FEW_PEOPLE):
        raise ValueError(
            f"it has {len(content):,} people in {len(frames):,} frames, so its outer keys seem to be frames."
            " Key it by person, and then by frame"
        )
    return scored_detections(frames)


FORMAT = JsonFormat(
    "tracks by person",
    signature=re.compile(
        r'\A\s*\{\s*"[^"]*\d"\s*:\s*\{\s*"[^"]*\d[.\w]*"\s*:\s*\{[^{]*"keypoints"\s*:\s*\[\s*[^[\s]'
    ),
    parse=_parse,
)
