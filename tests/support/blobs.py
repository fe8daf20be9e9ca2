"""Synthetic recordings of a bright square that shakes, their pose extractor, and a model of both tasks."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import actiontk
from actiontk import Layout, Skeleton, Video
from tests.support.helpers import write_video

FPS = 10
MOVES = {"across": (1, 0), "upwards": (0, 1), "slant": (1, -1), "idle": (0, 0)}
CLASSES = ["across", "upwards"]
CORNERS = Layout.from_chains("corners", "first middle last", "0-1-2", centre=1)


def film(script, rng):
    """Return the frames and the segments of a list of (move, frames)."""
    frames, segments = [], []
    for move, count in script:
        if move != "idle":
            segments.append((len(frames) / FPS, (len(frames) + count) / FPS, move))
        reach = rng.integers(3, 6)
        for number in range(count):
            x, y = 20 + reach * (-1) ** (number // 2) * np.array(MOVES[move])
            frames.append(np.zeros((48, 48, 3), np.uint8))
            frames[-1][y : y + 8, x : x + 8] = 255
    return np.array(frames), segments


class BlobPose(actiontk.Extractor):
    """Each bright patch is a person, numbered from the left. ``calls`` counts the frames that it looks at."""

    accepts, produces = Video, Skeleton
    calls = 0

    def __init__(self, people: int = 1):
        self.people = people

    def example(self, clip):
        return Skeleton(np.zeros((len(clip), self.people, 3, 2), np.float32), CORNERS)

    def load(self, device):
        self.brightness = 128

    def export(self, folder):
        (folder / "brightness.json").write_text(json.dumps(self.brightness))

    def load_exported(self, folder):
        self.brightness = json.loads((folder / "brightness.json").read_text())

    def __call__(self, clip):
        return Skeleton(np.stack([self.find(frame) for frame in clip.frames]), CORNERS, times=clip.times)

    def start(self, timing):
        return lambda seconds, frame: replace(self(Video([frame])), times=np.array([seconds]))

    def find(self, frame):
        BlobPose.calls += 1
        joints = np.zeros((self.people, 3, 2), np.float32)
        bright = (frame[..., 0] > self.brightness).astype(np.uint8)
        patches = cv2.connectedComponentsWithStats(bright, connectivity=4)[2][1:].tolist()
        for body, (left, top, width, height, _) in zip(joints, sorted(patches), strict=False):
            body[:] = np.linspace((left, top), (left + width, top + height), 3)
        return joints


def write_recordings(folder, count=8):
    """Write recordings of six actions each, and their list. The last two are for testing."""
    rng, rows = np.random.default_rng(0), ["video,label,split,start,end"]
    for number in range(count):
        moves = [move for action in rng.permutation(CLASSES * 3) for move in ("idle", action)]
        frames, segments = film([(move, int(rng.integers(12, 21))) for move in [*moves, "idle"]], rng)
        write_video(folder / f"{number}.mp4", frames, rate=FPS)
        split = "train" if number < count - 2 else "test"
        rows += [f"{number}.mp4,{label},{split},{start},{end}" for start, end, label in segments]
    (folder / "segments.csv").write_text("\n".join(rows))
    return folder / "segments.csv"


def train_blobs(folder: Path):
    """Write the data to ``folder/data``, and train ``folder/run``."""
    steps = [dict(type="UniformSample", frames=16), dict(type="SkeletonFeatures", features=["joint_motion"])]
    stream = dict(extractor=dict(type="BlobPose"), train_pipeline=steps, test_pipeline=steps)
    clip = dict(model=dict(backbone=dict(type="SkeletonSequence"), cls_head=dict(type="StatisticsHead")))
    moments = dict(model=dict(cls_head=dict(width=16, depth=3)), train_cfg=dict(max_epochs=30))
    config = dict(
        dataset=dict(type="ClipList", root=str(write_recordings(folder / "data"))),
        streams=dict(
            clip=dict(_base_="recipe_features", **stream, **clip),
            moments=dict(_base_="recipe_timeline_skeleton", **stream, **moments),
        ),
        fusion=dict(type="SoftmaxSum"),
    )
    actiontk.train(config, work_dir=folder / "run", device="cpu")
    return folder / "run"
