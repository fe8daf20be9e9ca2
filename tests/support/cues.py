"""Clips whose class shows in one known place, beside decoys that the pipelines cut away; and their run."""

from dataclasses import dataclass

import numpy as np

import actiontk
from actiontk import Layout, Record, Skeleton, Splits, Video

CLASSES = ["across", "upwards", "none"]
NONE = 2  # Without such a class, a model would give one of the others to a clip whose cue is hidden.
CHAIN = Layout.from_chains("chain", "a b c d e f", "0-1-2-3-4-5", centre=0)
CELL = 10  # Pixels. A frame is 4 x 8 cells, and the crop keeps columns 2 to 5.
CUE_BODY, CUE_JOINT = 1, 4
FRAMES = 8


@dataclass(frozen=True)
class CueVideo(actiontk.Source):
    """A bar whose colour and way of growing give the class. A second one lies outside the crop."""

    clip_type = Video
    action: int
    seed: int

    @property
    def cell(self):
        return self.seed % 4, 2 + self.seed // 2 % 4

    def read(self):
        frames = np.random.default_rng(self.seed).integers(0, 20, (FRAMES, 4 * CELL, 8 * CELL, 3), np.uint8)
        if self.action == NONE:
            frames[:, 1:5, 7 * CELL + 1 : 7 * CELL + 5] = 255
            return Video(frames)
        for number, frame in enumerate(frames):
            height, width = np.roll([4, 4 + 4 * (number % 2)], self.action)
            for top, left in CELL * np.array([self.cell, (0, 7)]) + 1:
                frame[top : top + height, left : left + width] = 255, 255 * self.action, 0
        return Video(frames)


@dataclass(frozen=True)
class CueSkeleton(actiontk.Source):
    """Nobody, then a body whose cue joint shakes along the class's axis, then its copy, which is not kept."""

    clip_type = Skeleton
    action: int
    seed: int

    def read(self):
        rng = np.random.default_rng(self.seed)
        axes = np.eye(2)[rng.integers(2, size=6)] * [
            [0],
            [1],
            [0],
            [0],
            [1],
            [0],
        ]  # Joint 1 shakes at random.
        axes[CUE_JOINT] = np.eye(3, 2)[self.action]
        shake = 0.3 * (-1) ** np.arange(FRAMES)[:, None, None]
        body = np.linspace((1, 1), (1, 4), 6) + shake * axes + rng.normal(0, 0.01, (FRAMES, 6, 2))
        return Skeleton(np.stack([0 * body, body, body + np.array([2, 0])], 1).astype(np.float32), CHAIN)


class Cues(actiontk.ActionDataset):
    """Every test clip has the wrong label, so a model that is right about it is shown among the mistakes."""

    def examples(self):
        return [source.read() for source in record(0).sources.values()]

    def splits(self, kinds):
        test = [record(seed, mislabelled=True) for seed in (99, 100, 102, 103)]
        return Splits(CLASSES, train=[record(seed) for seed in range(36)], test=test)


def record(seed, mislabelled=False):
    action = seed % 3
    sources = {"video": CueVideo(action, seed), "skeleton": CueSkeleton(action, seed)}
    return Record(str(seed), NONE if mislabelled else action, sources)


def stream(backbone, steps, head="AverageHead", **more):
    model = dict(backbone=backbone, cls_head=dict(type=head))
    return dict(model=model, train_pipeline=steps, test_pipeline=steps, **more)


SAMPLE = dict(type="UniformSample", frames=FRAMES)
MOTION = dict(type="SkeletonFeatures", features=["joint_motion"])
STREAMS = dict(
    video=stream(
        dict(type="ResNet3D", depth=10, width=16, stages=1),
        [
            dict(type="Resize", short_side=24),
            dict(type="UniformSample", frames=2),
            dict(type="Crop", size=24),
        ],
        train_cfg=dict(max_epochs=30),
    ),
    skeleton=stream(
        dict(type="STGCN", width=8, depths=(1, 1), temporal_kernel=3),
        [dict(type="KeepMainBody"), SAMPLE, MOTION],
        train_cfg=dict(max_epochs=14),
    ),
    pose=stream(
        dict(type="SkeletonSequence"), [SAMPLE, MOTION], "StatisticsHead", extractor=dict(type="BlobPose")
    ),
)


def train_cues(folder, streams=STREAMS, **options):
    config = dict(
        dataset=dict(type="Cues"),
        streams=streams,
        fusion=dict(type="SoftmaxSum"),
        train_dataloader=dict(batch_size=12, num_workers=0),
        test_dataloader=dict(num_workers=0),
        optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.02)),
        param_scheduler=[dict(type="CosineAnnealingLR", convert_to_iter_based=True)],
        train_cfg=dict(max_epochs=4),
    )
    actiontk.train(config, work_dir=folder, device="cpu", **options)
    return folder
