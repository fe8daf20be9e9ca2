"""A video with its labels, boxes and skeletons drawn on it."""

import bisect
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.drawing import BODY_COLOURS, Colour, draw_pose, seen_joints
from actiontk.data.opencv import cv2
from actiontk.data.segment import Segment
from actiontk.data.sources import Source
from actiontk.data.video.frames import Frame
from actiontk.data.video.writer import write_video
from actiontk.inference.entries import Entry, segments_of
from actiontk.inference.person_crop import box_of
from actiontk.inference.predictor import Predictor, name_of, naming
from actiontk.inference.recording import instants, read_recording
from actiontk.inference.tracker import PeopleTracker, TrackedFrame, pose_extractions

_CAPTION_COLOUR = (30, 30, 30)
_FONT_WEIGHT = 500
_LONGEST_LABEL = 60  # Characters.


def draw_video(
    path: Path, predictor: Predictor, parts: Mapping[str, Source | Clip], entry: Entry, fps: float
) -> None:
    """Write a recording's video with its result as a caption, and each person's above their box."""
    people = {person["id"]: segments_of(person) for person in entry.get("people", [])}
    with naming(name_of(parts)):
        write_video(
            path, _drawn(_tracked(predictor, parts, "people" in entry, fps), segments_of(entry), people)
        )


def _tracked(
    predictor: Predictor, parts: Mapping[str, Source | Clip], everyone: bool, fps: float
) -> Iterator[TrackedFrame]:
    """Yield the frames, with skeletons if the model has any or people are labelled."""
    if everyone or Skeleton.kind in parts or pose_extractions(predictor):
        tracker = PeopleTracker(predictor, fps, everyone)
        yield from tracker.frames(tracker.read(parts))
        return
    for number, (time, frames) in enumerate(instants(read_recording(predictor, parts))):
        yield TrackedFrame(number / fps if time is None else time, frames, {})


def _drawn(
    frames: Iterator[TrackedFrame], segments: Sequence[Segment], people: Mapping[int, Sequence[Segment]]
) -> Iterator[tuple[float, Frame]]:
    poses: Mapping[int, Skeleton] = {}
    for item in frames:
        frame = item.frames[Video.kind].frames[0].copy()
        thickness = max(1, min(frame.shape[:2]) // 240)
        if caption := _caption(segments, item.time):
            _write(frame, caption, (0, len(frame)), _CAPTION_COLOUR)
        poses = item.people if item.is_estimated else poses
        for number, pose in poses.items():
            if not _is_in_pixels(pose, frame):
                continue
            colour = BODY_COLOURS[number % len(BODY_COLOURS)]
            draw_pose(frame, pose.joints[0, 0], seen_joints(pose)[0, 0], pose.layout, colour, thickness)
            left, top, right, bottom = (round(edge) for edge in box_of(pose))
            cv2.rectangle(frame, (left, top), (right, bottom), colour, thickness)
            if number in people:
                _write(frame, f"{number}: {_caption(people[number], item.time)}", (left, top), colour)
        yield item.time, frame


def _is_in_pixels(pose: Skeleton, frame: Frame) -> bool:
    """Tell a pose in the picture from one in metres or in fractions, which has no place in it."""
    left, top, right, bottom = box_of(pose)
    return 4 < max(right - left, bottom - top) < 4 * max(frame.shape)


def _caption(segments: Sequence[Segment], time: float) -> str:
    index = bisect.bisect_right(segments, time, key=lambda segment: segment.start) - 1
    if index < 0 or time >= segments[index].end:
        return ""
    label = " ".join(segments[index].label.split())[:_LONGEST_LABEL]
    return f"{label} {segments[index].score:.0%}"


def _write(frame: Frame, text: str, corner: tuple[int, int], colour: Colour) -> None:
    """Draw white text on a colour, just above a corner and within the frame."""
    label = _label(text, max(10, min(frame.shape[:2]) // 24), colour)[: frame.shape[0], : frame.shape[1]]
    height, width = label.shape[:2]
    left = int(np.clip(corner[0], 0, frame.shape[1] - width))
    top = int(np.clip(corner[1] - height, 0, frame.shape[0] - height))
    frame[top : top + height, left : left + width] = label


@functools.lru_cache(maxsize=64)
def _label(text: str, size: int, colour: Colour) -> Frame:
    font = cv2.FontFace("sans")
    text = text.encode(errors="replace").decode()
    _, _, width, _ = cv2.getTextSize((0, 0), text, (0, 0), font, size, _FONT_WEIGHT)
    image = np.full((size * 4 // 3, width + size // 2, 3), colour, np.uint8)
    cv2.putText(image, text, (size // 4, size), (255, 255, 255), font, size, _FONT_WEIGHT)
    return image
