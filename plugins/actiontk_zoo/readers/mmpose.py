"""The JSON of MMPose's inferencer and of its demos, with the joints and bones that the demos state."""

import re
from typing import Any

from actiontk import Detections, Layout
from actiontk_zoo.readers.json_format import (
    JsonFormat,
    Person,
    by_frame_number,
    one_frame,
    person_id,
    scored_detections,
    scored_pose,
)


def _parse(content: Any) -> Detections:
    match content:
        case {"instance_info": [{"instances": _}, *_] as listed}:  # The demos count from 1.
            frames = by_frame_number(listed, "frame_id", first=1)
        case [{"instances": _}, *_]:
            frames = by_frame_number(content, "frame_id", first=0)
        case [list(), *_]:
            frames = dict(enumerate(content))
        case list():
            frames = one_frame(content)
        case _:
            frames = {0: content}
    people = {number: _people(frame) for number, frame in frames.items()}
    stated = _stated(content.get("meta_info")) if isinstance(content, dict) else {}
    return scored_detections(people, **stated)


def _people(frame: Any) -> list[Person]:
    match frame:
        case {"instances": list(people)} | {"instance_info": list(people)} | list(people):
            return [_person(person) for person in people]
    raise ValueError("a frame in it has no list of instances")


def _person(person: Any) -> Person:
    match person:
        case {"keypoints": [list(), *_] as points}:
            return scored_pose(points, person.get("keypoint_scores") or None), person_id(
                person.get("track_id")
            )
    raise ValueError("a person in it has no keypoints as MMPose writes them")


def _stated(meta: Any) -> dict[str, Any]:
    """Return the names and the layout in ``meta_info``. Names that a built-in layout has give that one."""
    match meta:
        case {"keypoint_id2name": dict(by_id)} if by_id:
            names = [str(by_id.get(str(number), number)) for number in range(len(by_id))]
        case _:
            return {}
    if not meta.get("skeleton_links"):
        return {"joint_names": names}
    name = str(meta.get("dataset_name", "custom"))
    layout = Layout.from_bones(meta["skeleton_links"], name, names)
    pairs = _mirror_pairs(meta.get("flip_indices"), len(names))
    if pairs and not layout.pairs:
        layout = Layout.from_bones(layout.bones, name, names, pairs=pairs)
    return {"joint_names": names, "layout": layout}


def _mirror_pairs(partners: Any, joints: int) -> list[tuple[int, int]]:
    if not isinstance(partners, list) or len(partners) != joints:
        return []
    return [(joint, other) for joint, other in enumerate(partners) if type(other) is int and joint < other]


FORMAT = JsonFormat(
    "MMPose",
    signature=re.compile(r'"(?:instances|instance_info|meta_info)"|"keypoints"\s*:\s*\[\s*\['),
    parse=_parse,
    # An object whose people are not in a list of frames, or a list whose items are people.
    one_frame=re.compile(r'\s*(?:\{(?!.*"instance_info").*"instances"|\[\s*\{(?!.*"instances"))', re.DOTALL),
)
