"""What the columns of a table of keypoints are, from the names that people give them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from actiontk.utils import some
from actiontk_zoo.layouts import MEDIAPIPE33
from actiontk_zoo.readers.pose_table import AXES, Columns, group_columns

_ROLES = {
    "frame": "frame frame_id frame_idx frame_index frame_no frame_num frame_number",
    "person": "person person_id person_idx pose_id track track_id",
    "joint": "landmark landmark_id landmark_idx landmark_index landmark_name joint joint_id joint_name"
    " keypoint keypoint_id keypoint_name",
    "label": "class label action video video_id video_name",
    "seconds": "seconds time_s time_sec timestamp_s",
    "milliseconds": "time_ms timestamp_ms",
}
_POSE_AND_FACE = 33 + 468  # Holistic's landmarks, numbered in one series with the pose first.


def roles(header: Sequence[str]) -> dict[str, int]:
    """Return the column of each of frame, person, joint, label, seconds and milliseconds that is there."""
    names = ["_".join(words(cell)) for cell in header]
    found: dict[str, int] = {}
    for role, spellings in _ROLES.items():
        for number, name in enumerate(names):
            if name in spellings.split():
                found.setdefault(role, number)
    return found


def words(text: str) -> list[str]:
    """Split a name into words and numbers, in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def labelled_columns(header: Sequence[str]) -> list[tuple[int, str, str]]:
    """Return the number, joint and axis of columns such as ``nose_x``, ``x12`` and ``landmark_3_y``.

    The joint is empty for a column that is named by its axis alone.
    """
    labelled = []
    for number, cell in enumerate(header):
        parts = words(cell)
        if parts and parts[-1] in AXES:
            labelled.append((number, "_".join(parts[:-1]), AXES[parts[-1]]))
        elif parts and parts[0] in AXES:
            labelled.append((number, "_".join(parts[1:]), AXES[parts[0]]))
    placed = {joint for _, joint, axis in labelled if axis != "score"}  # Not time_s or box_score.
    return [column for column in labelled if column[1] in placed]


def body_columns(header: Sequence[str]) -> tuple[Columns, list[str]]:
    """Return the columns of the body's joints, in order, and the joints' names unless they are numbers."""
    columns = group_columns(labelled_columns(header))
    chosen, names = choose_joints(list(columns))
    return {joint: columns[joint] for joint in chosen}, names


def choose_joints(joints: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the joints to read, in order, and their names unless they are a series of numbers."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for joint in joints:
        prefix, _, number = joint.rpartition("_")
        if number.isdecimal():
            series[prefix][int(number)] = joint
    bodies = [prefix for prefix, numbered in series.items() if len(numbered) == len(MEDIAPIPE33)]
    if len(bodies) > 1:
        raise ValueError(f"it has several sets of landmarks ({some(bodies)}); keep the columns of one")
    whole = [prefix for prefix, numbered in series.items() if len(numbered) == len(joints)]
    for prefix in bodies or whole:
        numbers = sorted(series[prefix])
        if numbers[0] <= 1 and numbers[-1] - numbers[0] + 1 == len(numbers):
            count = len(MEDIAPIPE33) if len(numbers) == _POSE_AND_FACE else len(numbers)
            return [series[prefix][number] for number in numbers[:count]], []
    names = list(joints)
    while all("_" in name for name in names) and len({name.partition("_")[0] for name in names}) == 1:
        names = [name.partition("_")[2] for name in names]  # A prefix, as in pose_landmark_nose.
    return list(joints), names
