"""Keypoints in a CSV file, as people save MediaPipe's: a row for each frame, or for each joint of a frame."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from actiontk import Detections, PoseFile, Reader, Times
from actiontk.utils import some
from actiontk_zoo.readers import mediapipe
from actiontk_zoo.readers.json_format import image_numbers
from actiontk_zoo.readers.keypoint_header import body_columns, choose_joints, labelled_columns, roles, words
from actiontk_zoo.readers.pose_table import (
    Row,
    cell_numbers,
    check_widths,
    first_rows,
    group_columns,
    joint_columns,
    read_rows,
)

Poses = list[tuple[Row, NDArray[np.float64]]]  # A row that gives the frame and the person, with their pose.

_NUMBER = re.compile(r"[-+\d.e]*|nan", re.IGNORECASE)
_FEWEST_JOINTS = 5  # Fewer pairs of x and y are probably a box.


@dataclass(frozen=True)
class KeypointCsv(PoseFile):
    """A table whose header names a column for each coordinate."""

    def parse(self) -> Detections:
        """Find the header, and read the rows below it."""
        rows = read_rows(self.path)
        header = next((cells for _, cells in rows if _is_header(cells)), None)
        if header is None:
            raise ValueError("it has no header that names the x and y of joints")
        role = roles(header)
        body = [row for row in rows if row[1] != header and (any(row[1]) or "frame" not in role)]
        check_widths(body, header)
        if "label" in role:
            _check_one_label(body, role["label"], header[role["label"]])
        read = _joint_rows if _has_joint_rows(header) else _pose_rows
        poses, coordinates, names = read(header, body)
        numbers = _frame_numbers(poses, role)
        frames = defaultdict(list)
        for number, (row, pose) in zip(numbers, poses, strict=True):
            person = _cell(row, role["person"]) if "person" in role else ""
            frames[number].append((pose, int(person) if person.isdecimal() else person or None))
        times = _times(poses, numbers, role)
        return Detections.from_frames(frames, coordinates=coordinates, joint_names=names, times=times)


@dataclass(frozen=True)
class BareKeypointCsv(PoseFile):
    """MediaPipe's flat rows, with no header."""

    def parse(self) -> Detections:
        """Read rows as wide as the first."""
        rows = list(read_rows(self.path))
        if not rows:
            raise ValueError("it has no rows")
        check_widths(rows, rows[0][1])
        columns = range(len(rows[0][1]))
        return mediapipe.flat_detections(np.array([cell_numbers(row, columns) for row in rows], np.float32))


class KeypointCsvReader(Reader):
    """MediaPipe's landmarks, or other keypoints, in a CSV file with columns such as nose_x or x12."""

    suffixes = (".csv", ".tsv")

    def open(self, path: Path) -> PoseFile | None:
        """Go by the header, or by the width of a file that has none."""
        rows = first_rows(path)
        if any(map(_is_header, rows)):
            return KeypointCsv(path)
        is_bare = rows and len(rows[0]) in mediapipe.ROWS and _NUMBER.fullmatch(rows[0][0])
        return BareKeypointCsv(path) if is_bare else None


def _is_header(cells: Sequence[str]) -> bool:
    joints = {joint for _, joint, axis in labelled_columns(cells) if axis == "y"}
    return len(joints) >= _FEWEST_JOINTS or _has_joint_rows(cells)


def _has_joint_rows(header: Sequence[str]) -> bool:
    axes = {axis for _, joint, axis in labelled_columns(header) if not joint}
    return {"x", "y"} <= axes and {"frame", "joint"} <= roles(header).keys()


def _check_one_label(rows: Sequence[Row], column: int, name: str) -> None:
    labels = list(dict.fromkeys(filter(None, (_cell(row, column) for row in rows))))
    if len(labels) > 1:
        raise ValueError(
            f"its column {name} changes ({some(labels)}), and a file is one clip."
            " Give each clip a file, or remove that column"
        )


def _pose_rows(header: Sequence[str], rows: Sequence[Row]) -> tuple[Poses, int, list[str]]:
    joints, names = body_columns(header)
    columns, coordinates = joint_columns(joints)
    return [(row, cell_numbers(row, columns).reshape(len(joints), -1)) for row in rows], coordinates, names


def _joint_rows(header: Sequence[str], rows: Sequence[Row]) -> tuple[Poses, int, list[str]]:
    role = roles(header)
    own = [(number, "a joint", axis) for number, joint, axis in labelled_columns(header) if not joint]
    columns, coordinates = joint_columns(group_columns(own))
    written = dict.fromkeys(_cell(row, role["joint"]) for row in rows)
    joint_of = {text: "_".join(words(text)) for text in written if text}
    joints, names = choose_joints(list(dict.fromkeys(joint_of.values())))
    index = {joint: position for position, joint in enumerate(joints)}
    keys = [role[name] for name in ("frame", "person") if name in role]
    by_pose: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        by_pose[tuple(_cell(row, column) for column in keys)].append(row)
    if len(by_pose) * len(joints) > 100 * len(rows):
        raise ValueError("its frames have hardly any joints in common")
    poses = []
    for own_rows in by_pose.values():
        pose = np.full((len(joints), len(columns)), np.nan)
        for row in own_rows:
            position = index.get(joint_of.get(_cell(row, role["joint"]), ""))
            if position is not None and not np.isnan(pose[position]).all():
                raise ValueError(f"line {row[0]} repeats a joint of its frame. Add a column named person")
            if position is not None:
                pose[position] = cell_numbers(row, columns)
        poses.append((own_rows[0], pose))
    return poses, coordinates, names


def _cell(row: Row, column: int) -> str:
    return "".join(row[1][column : column + 1])


def _frame_numbers(poses: Poses, role: Mapping[str, int]) -> list[int]:
    """Return each pose's frame. A column of frames may count from 0 or 1, or name images."""
    if "frame" not in role:
        return list(range(len(poses)))
    cells = [_cell(row, role["frame"]) for row, _ in poses]
    for cell, (row, _) in zip(cells, poses, strict=True):
        if not any(map(str.isdecimal, cell)):
            raise ValueError(f"line {row[0]} has no frame number")
    numbers = image_numbers(cells)
    first = min([1, *numbers])
    return [number - first for number in numbers]


def _times(poses: Poses, numbers: Sequence[int], role: Mapping[str, int]) -> Times | None:
    """Return each frame's time from a column that states its unit, if every frame has a row."""
    units = [(role[name], scale) for name, scale in [("seconds", 1), ("milliseconds", 1000)] if name in role]
    if not units or not poses or len(set(numbers)) <= max(numbers):
        return None
    column, scale = units[0]
    times = np.zeros(max(numbers) + 1)
    times[numbers] = [cell_numbers(row, [column])[0] / scale for row, _ in poses]
    return times - float(times[0])
