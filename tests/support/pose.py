"""Writers of pose estimators' files, and small folders of clips."""

import json
import zlib

import numpy as np

from actiontk import ReadOptions, open_path
from tests.support.helpers import numbered_frames, write_video


def figure(frames=20, joints=17, x=300.0, size=100.0, wave=0.5, seed=0):
    """A person in pixels whose last two joints swing: frames x joints x 2."""
    rng = np.random.default_rng(seed)
    poses = np.repeat(rng.uniform((-0.3, -1), (0.3, 1), (1, joints, 2)), frames, axis=0)
    poses[:, -2:, 0] += wave * np.sin(np.arange(frames) / 2)[:, None]
    return (poses * size + (x, 400)).astype(np.float32)


def open_clip(path, layout=None, **options):
    """Return the name and the source of the one clip at a path."""
    (clip,) = open_path(path, ReadOptions(layout, **options))
    return clip.name, clip.source


def open_as(dataset, path):
    """Return the names and sources that a model trained on a data set finds at a path."""
    return [(clip.name, clip.source) for clip in open_path(path, dataset.read_options())]


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, array)
    return path


def dump(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def openpose(people):
    flat = [np.column_stack([pose, np.full(len(pose), 0.75)]).ravel().tolist() for pose in people]
    return {"version": 1.3, "people": [{"person_id": [-1], "pose_keypoints_2d": row} for row in flat]}


def mmpose(people):
    return [{"keypoints": pose.tolist(), "keypoint_scores": [0.75] * len(pose)} for pose in people]


def ultralytics(people, ids=None):
    return [
        {"name": "person", "class": 0, "confidence": 0.9}
        | {"keypoints": {"x": pose[:, 0].tolist(), "y": pose[:, 1].tolist(), "visible": [0.75] * len(pose)}}
        | ({"track_id": ids[index]} if ids else {})
        for index, pose in enumerate(people)
    ]


def _per_frame(folder, name, values):
    for number, value in enumerate(values):
        dump(folder / name.format(number), value)
    return folder


def _instances(frames, first):
    return [{"frame_id": n, "instances": mmpose(people)} for n, people in enumerate(frames, first)]


# Each takes a path without a suffix, and a list of frames, each a list of poses.
JSON_WRITERS = {
    "openpose folder": lambda path, frames: _per_frame(
        path, "v_{:012}_keypoints.json", map(openpose, frames)
    ),
    "openpose list": lambda path, frames: dump(path.with_suffix(".json"), [*map(openpose, frames)]),
    "mmpose": lambda path, frames: dump(path.with_suffix(".json"), _instances(frames, 0)),
    "mmpose demo": lambda path, frames: dump(
        path.with_name(f"results_{path.name}.json"), {"meta_info": {}, "instance_info": _instances(frames, 1)}
    ),
    "mmpose folder": lambda path, frames: _per_frame(path, "{}.json", map(mmpose, frames)),
    "ultralytics": lambda path, frames: dump(path.with_suffix(".JSON"), [*map(ultralytics, frames)]),
    "ultralytics texts": lambda path, frames: dump(
        path.with_suffix(".json"), [json.dumps(ultralytics(people)) for people in frames]
    ),
    "ultralytics folder": lambda path, frames: _per_frame(path, "frame_{}.json", map(ultralytics, frames)),
}


def touch(root, *names):
    """Write files that differ, for tests that only list them."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(str(name).encode())
    return root


def pose_file(path, **options):
    """Write a skeleton that differs from those of other paths."""
    return save(path, figure(seed=zlib.crc32(f"{path.parent.name}/{path.name}".encode()), **options))


def counting_video(path, frames=50):
    """Write 25 frames a second, each with a grey level of 4 times its number."""
    return write_video(path, numbered_frames(frames))


def frame_numbers(video):
    return [round(frame.mean() / 4) for frame in video.frames]
