"""Skeletons in the JSON of OpenPose, MMPose, Ultralytics and Northwestern-UCLA."""

import json
import os
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from actiontk import MAX_FRAMES, FileSource, Layout, some
from actiontk_zoo.layouts import KINECT20, OPENPOSE18, OPENPOSE25
from actiontk_zoo.readers.poses import CROWD, PoseFile, Recording, check_size
from actiontk_zoo.readers.tracker import link
from actiontk_zoo.readers.tracks import Track, known_joints

_HEAD_BYTES = 65536
_POSE_KEY = re.compile(rb'"(?:people|instances|instance_info|meta_info|keypoints|skeletons)\\?"')
# An object that lists people, or a list that is empty or whose items are people and not frames.
_ONE_FRAME = re.compile(
    rb'[^[{]*(?:\{(?!.*"instance_info").*"(?:people|instances)"|\[\s*(?:\]|\{(?!.*"(?:people|instances)")))',
    re.DOTALL,
)
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")
_OPENPOSE_LAYOUTS = {len(layout): layout for layout in (OPENPOSE18, OPENPOSE25)}


class _Sighting(NamedTuple):
    values: NDArray[np.float32]  # joints x (coordinates, score)
    id: Hashable
    layout: Layout | None = None


@dataclass(frozen=True)
class PoseJson(PoseFile):
    """One JSON file with all the frames of a clip."""

    def parse(self, max_frames: float) -> Recording:
        """Tell the format from the structure."""
        match _load(self.path):
            case {"skeletons": list(frames)}:
                poses = _numbers(frames)
                if poses.shape[1:] != (len(KINECT20), 3):
                    raise ValueError(f"its 'skeletons' are not frames x {len(KINECT20)} joints x 3")
                return self.from_array(poses[:, None], max_frames, KINECT20)
            case {"instance_info": [{"instances": _}, *_] as frames}:  # MMPose's demos count from 1.
                return _recording(_by_frame_id(frames, first=1), max_frames)
            case [{"instances": _}, *_] as frames:
                return _recording(_by_frame_id(frames, first=0), max_frames)
            case [list() | str() | {"people": _}, *_] as frames:
                return _recording(dict(enumerate(frames)), max_frames)
            case list(people) if len(people) > CROWD:
                raise ValueError(f"it is one frame of {len(people)} people; give each frame its own list")
            case frame:
                return _recording({0: frame}, max_frames)


@dataclass(frozen=True)
class PoseJsonFolder(PoseFile):
    """A folder with a numbered JSON file for each frame."""

    def parse(self, max_frames: float) -> Recording:
        """Place the frames by their numbers, since an estimator may write no file for an empty one."""
        files = [(path, match) for path in self._files() if (match := _NUMBERED.fullmatch(path.stem))]
        if len(series := {match[1]: path.name for path, match in files}) > 1:
            raise ValueError(f"it mixes several clips ({some(list(series.values()))}); give each a folder")
        check_size(len(files), 0, max_frames)
        first = min((int(match[2]) for _, match in files), default=0)
        frames = {}
        for path, match in files:
            try:
                frames[int(match[2]) - first] = _load(path)
            except ValueError as error:
                raise ValueError(f"{path.name}: {error}") from error
        return _recording(frames, max_frames)

    def fingerprint(self) -> str:
        """Identify every file, since a folder's own times do not change when one is overwritten."""
        return " ".join(
            [super().fingerprint(), *(FileSource.fingerprint(PoseJson(p)) for p in self._files())]
        )

    def _files(self) -> list[Path]:
        return [self.path / name for name in sorted(os.listdir(self.path)) if _is_json(name)]


def holds(path: Path) -> Literal["clip", "frame", "other"]:
    """Tell from its start what a JSON file holds. A broken one is a clip, so that reading reports it."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if _POSE_KEY.search(head) or not head.strip(b'[]," \t\r\n'):
            return "frame" if _ONE_FRAME.match(head) else "clip"
        if len(head) < _HEAD_BYTES:
            json.loads(head)
    except (OSError, ValueError, RecursionError):
        return "clip"
    return "other"


def are_frames(folder: Path, names: Iterable[str]) -> bool:
    """Tell whether a folder's JSON files are one for each frame, from its first and last numbered ones."""
    numbered = sorted(name for name in names if _is_json(name) and _NUMBERED.fullmatch(name))
    return bool(numbered) and all(holds(folder / name) == "frame" for name in (numbered[0], numbered[-1]))


def _is_json(name: str) -> bool:
    return name.lower().endswith(".json") and not name.startswith(".")


def _load(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"it is not valid JSON ({error})") from error


def _by_frame_id(frames: list[Any], first: int) -> dict[int, Any]:
    numbers = [frame.get("frame_id") if isinstance(frame, dict) else None for frame in frames]
    if not all(type(number) is int and number >= 0 for number in numbers) or len(set(numbers)) < len(frames):
        raise ValueError("each frame needs a frame_id of its own")
    first = min(first, *(frame["frame_id"] for frame in frames))
    return {frame["frame_id"] - first: frame for frame in frames}


def _people(frame: Any) -> list[Any]:
    match frame:
        case {"people": list(people)} | {"instances": list(people)} | {"instance_info": list(people)}:
            return people
        case list():
            return frame
        case str() if frame.lstrip().startswith("["):  # Ultralytics's to_json() returns text.
            return _people(json.loads(frame))
    raise ValueError("it is not the JSON of OpenPose, MMPose or Ultralytics")


def _sighting(person: Any) -> _Sighting:
    match person:
        case {"pose_keypoints_2d": list(flat)} if flat and len(flat) % 3 == 0:
            values = _numbers(flat).reshape(-1, 3)
            return _Sighting(values, _id(person.get("person_id")), _OPENPOSE_LAYOUTS.get(len(values)))
        case {"keypoints": {"x": list(x), "y": list(y)} as points}:
            values = _numbers([x, y, points.get("visible") or [1] * len(x)]).T
        case {"keypoints": [list(), *_] as points}:
            values = _numbers([*_numbers(points).T, person.get("keypoint_scores") or [1] * len(points)]).T
        case _:
            raise ValueError("a person in it has no keypoints as OpenPose, MMPose or Ultralytics write them")
    if values.ndim != 2 or not len(values) or values.shape[1] not in (3, 4):
        raise ValueError("a person's keypoints are not joints x 2 or 3 coordinates")
    return _Sighting(values, _id(person.get("track_id")))


def _id(value: Any) -> Hashable:
    match value:
        case [int(number) | float(number)] | (int(number) | float(number)) if number >= 0:
            return number
    return None


def _numbers(values: Any) -> NDArray[np.float32]:
    try:
        return np.array(values, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError("its keypoints are not numbers in lists of equal length") from error


def _recording(frames: Mapping[int, Any], max_frames: float) -> Recording:
    """Link the people of numbered frames into tracks."""
    length = max(frames, default=-1) + 1
    if length > MAX_FRAMES * len(frames):
        raise ValueError(f"its {len(frames):,} frames have numbers up to {length - 1:,}")
    listed = {number: _people(frames[number]) for number in sorted(frames)}
    check_size(length, max(map(len, listed.values()), default=0), max_frames)
    sightings = [_sighting(person) for people in listed.values() for person in people]
    if not sightings:
        return Recording([], range(length))
    if len({sighting.values.shape for sighting in sightings}) > 1:
        raise ValueError("its people differ in their number of joints or coordinates")
    values = np.stack([sighting.values for sighting in sightings])
    seen = np.repeat(list(listed), [len(people) for people in listed.values()])
    everyone = Track(seen, values[..., :-1], values[..., -1])
    visible = np.where(known_joints(everyone.poses, everyone.scores)[..., None], everyone.poses, np.nan)
    linked = link(
        (int(seen[rows[0]]), visible[rows], [sightings[row].id for row in rows]) for rows in _runs(seen)
    )
    tracks = [everyone.select(rows) for rows in _runs(np.array(linked))]
    return Recording(tracks, range(length), sightings[0].layout)


def _runs(keys: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Return the positions of each key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
