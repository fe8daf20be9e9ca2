"""What a JSON format of skeletons is, and the pieces that their parsers share."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from actiontk import MAX_FRAMES, Detections, Layout
from actiontk.utils import some

Person = tuple[NDArray[np.float32], Hashable]  # Joints x (coordinates, score), and an id or None.

_CROWD = 16  # More people than this in a file of one frame are probably its frames.
_NUMBERED = re.compile(r"(.*?)(?<!\d)(\d+)\D*", re.DOTALL | re.ASCII)


class JsonFormat(NamedTuple):
    """A format. ``signature`` is found near a file's start. ``one_frame`` matches a single frame's file."""

    name: str
    signature: re.Pattern[str]
    parse: Callable[[Any], Detections]
    one_frame: re.Pattern[str] | None = None


def numbers(values: Any) -> NDArray[np.float32]:
    """Return nested lists as an array, with NaN for null."""
    try:
        return np.array(values, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError("its keypoints are not numbers in lists of equal length") from error


def scored_pose(points: Any, scores: Any = None) -> NDArray[np.float32]:
    """Return joints x (coordinates, score) from positions, flat or in rows, and their scores.

    Without ``scores``, a flat list is x, y and score of each joint in turn, and rows all score 1.
    """
    values = numbers(points)
    if scores is None and values.ndim == 1:
        if not len(values) or len(values) % 3:
            raise ValueError(f"a person's {len(values)} numbers are not x, y and a score for each joint")
        return values.reshape(-1, 3)
    scores = np.ones(values.shape[:1], np.float32) if scores is None else numbers(scores).ravel()
    if values.ndim == 1 and len(values) in (2 * len(scores), 3 * len(scores)) and len(scores):
        values = values.reshape(len(scores), -1)
    if values.ndim != 2 or values.shape[1] not in (2, 3) or len(values) != len(scores):
        raise ValueError("a person's keypoints are not joints x 2 or 3 coordinates, with a score for each")
    return np.column_stack([values, scores])


def person_id(value: Any) -> int | None:
    """Return a tracker's id, or None where it stands for no id."""
    match value:
        case [int(number) | float(number)] | (int(number) | float(number)) if 0 <= number < 2**63:
            return int(number)
    return None


def scored_detections(
    frames: Mapping[int, Sequence[Person]], layouts: Sequence[Layout] = (), **known: Any
) -> Detections:
    """Gather people from ``scored_pose``. Their layout is the one of ``layouts`` with as many joints."""
    first = next((pose for people in frames.values() for pose, _ in people), None)
    if first is None:
        return Detections.from_frames(frames)
    joints, width = first.shape
    layout = next((layout for layout in layouts if len(layout) == joints), None)
    return Detections.from_frames(frames, **{"coordinates": width - 1, "layout": layout, **known})


def by_frame_number(frames: Sequence[Any], key: str, first: int) -> dict[int, Any]:
    """Key frames by their numbers, from 0. ``first`` is the number that the format gives a first frame."""
    written = [str(frame.get(key)) if isinstance(frame, dict) else "" for frame in frames]
    found = [int(text.removesuffix(".0")) for text in written if text.removesuffix(".0").isdecimal()]
    if len(set(found)) < len(frames):
        raise ValueError(f"each frame needs a {key} of its own, which is a whole number")
    first = min([first, *found])
    return {number - first: frame for number, frame in zip(found, frames, strict=True)}


def image_numbers(names: Sequence[Any]) -> list[int]:
    """Return the frame that each image's name gives, as 12 for ``12.jpg``."""
    matches = [_NUMBERED.fullmatch(str(name).rsplit(".", 1)[0]) for name in names]
    numbered = [match for match in matches if match]
    if len(numbered) < len(names):
        raise ValueError(f"its image {str(names[matches.index(None)])[:80]!r} has no frame number")
    series = {match[1]: name for match, name in zip(numbered, names, strict=True)}
    if len(series) > 1:
        raise ValueError(f"its images are of several clips ({some(list(series.values()))}); give each a file")
    frames = [int(match[2]) for match in numbered]
    if min(frames, default=0) <= MAX_FRAMES:
        return frames
    order = {number: position for position, number in enumerate(sorted(set(frames)))}  # They are times.
    return [order[number] for number in frames]


def one_frame(people: list[Any]) -> dict[int, Any]:
    """Take a bare list of people for a clip of one frame."""
    if len(people) > _CROWD:
        raise ValueError(f"it lists {len(people)} poses without frames; give each frame its own list")
    return {0: people}
