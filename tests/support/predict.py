"""A two-stream task so easy that a model learns it in seconds, in real files and with awkward class names."""

from pathlib import Path

import numpy as np

import actiontk
from actiontk_zoo.datasets.stick_figures import ACTIONS, LAYOUT, act
from tests.support.helpers import write_video

CLASSES = ["=1+1", "<script>", "café, {\\an8}"]
MOVES = [ACTIONS[name] for name in ("reach backwards", "raise arms", "kick forwards")]


def perform(label, rng, frames=30):
    """Return a video whose colour gives the class away, and a skeleton whose movement does."""
    video = rng.integers(60, size=(frames, 24, 32, 3), dtype=np.uint8)
    video[..., label] += 150
    joints = act(MOVES[label], rng)
    return video, joints[np.linspace(0, len(joints) - 1, frames).astype(int)] - joints[0, 0] + np.float32(3)


def write_recording(stem, video, joints):
    write_video(stem.with_suffix(".mp4"), video)
    np.save(stem.with_suffix(".npy"), joints)
    return stem.with_suffix(".mp4"), stem.with_suffix(".npy")


class Easy(actiontk.ActionDataset):
    """SPLIT/LABEL/TAKE.mp4 and .npy."""

    def __init__(self, root: str) -> None:
        self.root = Path(root)

    def examples(self):
        video, joints = perform(0, np.random.default_rng(0))
        return actiontk.Video(video), actiontk.Skeleton(np.stack([joints, 0 * joints], 1), LAYOUT)

    def splits(self, kinds):
        def record(path):
            sources = {
                "video": actiontk.VideoFile(path),
                "skeleton": actiontk.open_path(path.with_suffix(".npy"), self.read_options())[0].source,
            }
            return actiontk.Record(str(path), int(path.parent.name), sources)

        names = ("train", "val", "test")
        return actiontk.Splits(
            CLASSES, *([*map(record, sorted(self.root.glob(f"{n}/*/*.mp4")))] for n in names)
        )

    def read_options(self):
        return actiontk.ReadOptions(LAYOUT)


def train_easy(folder):
    """Write the data to ``folder/data``, and train ``folder/run``."""
    rng = np.random.default_rng(0)
    for split, takes in [("train", 8), ("val", 2), ("test", 2)]:
        for label, take in np.ndindex(len(CLASSES), takes):
            write_recording(folder / "data" / split / str(label) / f"take{take}", *perform(label, rng))
    sample = {"type": "UniformSample", "frames": 8, "views": 2}
    options = {
        "dataset": {"type": "Easy", "root": str(folder / "data")},
        "fusion": {"type": "FittedSum"},
        "train_dataloader.batch_size": 6,
        "streams.video.train_pipeline": [
            {"type": "Resize", "short_side": 18},
            sample,
            {"type": "Crop", "size": 16},
        ],
        "streams.video.test_pipeline": [
            {"type": "Resize", "short_side": 18},
            sample,
            {"type": "Crop", "size": 16, "views": 2},
        ],
        "streams.skeleton.train_cfg.max_epochs": 30,
    }
    actiontk.train("sv_gcn_demo", work_dir=folder / "run", device="cpu", cfg_options=options)
    return folder / "run"
