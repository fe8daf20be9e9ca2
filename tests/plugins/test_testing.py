"""``actiontk.testing``: every built-in passes its checks, and each check can fail."""

import json
import pickle
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.io import savemat
from torch import nn

import actiontk
from actiontk import BACKBONES, DATASETS, FUSIONS, HEADS, TRANSFORMS, Record, Skeleton, Splits, Video, testing
from actiontk.plugins.discovery import discover
from actiontk.plugins.options import parameters
from actiontk_zoo.layouts import NTU25
from tests.support.helpers import numbered_frames, person, write_ntu_skeleton, write_video

_rng = np.random.default_rng(0)
CLIPS = [
    Video(list(_rng.integers(0, 256, (8, 32, 32, 3), np.uint8))),
    Skeleton(np.stack([person(8, _rng), person(8, _rng, x=1)], axis=1), NTU25),
]
# A component gets those of these options that it has.
SMALL = dict(
    width=16, depth=10, depths=(1, 1), alpha=4, frames=4, size=24, train_clips=1, test_clips=1, root="."
)


def built_in(registry):
    return [entry.name for entry in discover().of_kind(registry.kind) if entry.distribution == "actiontk"]


def small(registry, name):
    return {"type": name} | {key: SMALL[key] for key in parameters(registry.require(name)) if key in SMALL}


def clips_for(cls):
    return [clip for clip in CLIPS if isinstance(clip, cls.accepts)]


def videos(*names):
    for number, name in enumerate(names):
        write_video(Path(name), numbered_frames(4) + np.uint8(50 * number))


def texts(**files):
    for name, text in files.items():
        Path(f"{name}.txt").write_text(text)


def ntu():
    videos("S001C001P001R001A001_rgb.avi")
    write_ntu_skeleton(Path("S001C001P001R001A001.skeleton"), [[(7, pose)] for pose in person(20, _rng)])


def kth():
    videos("person11_boxing_d1_uncomp.avi")
    texts(sequences="person11_boxing_d1 frames 1-2, 3-4")


def ucf101():
    videos("v_Bowling_g01_c01.avi", "v_Bowling_g08_c01.avi")
    texts(
        classInd="1 Bowling",
        trainlist01="Bowling/v_Bowling_g08_c01.avi 1",
        testlist01="Bowling/v_Bowling_g01_c01.avi",
    )


def hmdb51():
    videos("first.avi", "second.avi")
    texts(clap_test_split1="first.avi 1\nsecond.avi 2")


def utd_mhad():
    videos("a1_s1_t1_depth.mp4")
    savemat("a1_s1_t1_skeleton.mat", {"d_skel": person(4, _rng)[:, :20].transpose(1, 2, 0)})


def nw_ucla():
    Path("a01_s01_e00_v01.json").write_text(json.dumps({"skeletons": person(4, _rng)[:, :20].tolist()}))


def clip_folder():
    videos("walk/a.mp4", "walk/b.mp4", "run/c.mp4", "run/d.mp4")


def clip_list():
    videos("a.mp4", "b.mp4", "c.mp4", "d.mp4")
    Path("clips.csv").write_text("video,label\na.mp4,walk\nb.mp4,walk\nc.mp4,run\nd.mp4,run\n")
    return {"root": "clips.csv"}


def pose_pickle():
    clips = [
        dict(frame_dir=name, label=k % 2, keypoint=person(4, _rng)[None], total_frames=4)
        for k, name in enumerate("abcd")
    ]
    split = {"train": ["a", "b"], "test": ["c", "d"]}
    Path("poses.pkl").write_bytes(pickle.dumps({"split": split, "annotations": clips}))
    return {"root": "poses.pkl", "layout": "ntu25"}


# Each writes a few clips into the current folder, and may return further options.
WRITERS = {
    **{"NTU": ntu, "KTH": kth, "UCF101": ucf101, "HMDB51": hmdb51, "UTDMHAD": utd_mhad, "NWUCLA": nw_ucla},
    **{"ClipFolder": clip_folder, "ClipList": clip_list, "PosePickle": pose_pickle, "StickFigures": dict},
}


@pytest.mark.parametrize("name", built_in(BACKBONES))
def test_built_in_backbone(name):
    (clip,) = clips_for(BACKBONES.require(name))
    testing.check_model(small(BACKBONES, name), "AverageHead", clip)


@pytest.mark.parametrize("name", built_in(HEADS))
def test_built_in_head(name):
    testing.check_model(small(BACKBONES, "SlowFast") | {"stages": 1}, name, CLIPS[0])


@pytest.mark.parametrize("name", built_in(TRANSFORMS))
def test_built_in_transform(name):
    options = {"size": (24, 24)} if name == "Resize" else {}
    clips = clips_for(TRANSFORMS.require(name))
    assert clips
    for clip in clips:
        testing.check_transform(small(TRANSFORMS, name) | options, clip)


@pytest.mark.parametrize("name", built_in(DATASETS))
def test_built_in_dataset(name):
    testing.check_dataset(small(DATASETS, name) | (WRITERS[name]() or {}))


@pytest.mark.parametrize("name", built_in(FUSIONS))
def test_built_in_fusion(name):
    testing.check_fusion(name)


class FaultyNet(actiontk.Backbone):
    accepts, axes = Skeleton, ("body", "time", "joint")

    def __init__(self, fault):
        super().__init__()
        self.fault, self.linear = fault, nn.Linear(3, 4)
        self.spare = nn.Linear(1, 1) if fault == "No gradient reaches backbone.spare" else None
        self.scale = torch.rand(4) if fault == "checkpoint does not restore" else 1

    def hints(self, batch):
        return (torch.tensor(2.0),) * (self.fault == "hints change")

    def forward(self, x, gain=1):
        y = self.linear(x) * self.scale * gain
        match self.fault:
            case "dry run" if not x.is_meta:
                y = y[:, :, 1:]
            case "not finite":
                y = (y * 0).sqrt()
            case "varies":
                y = nn.functional.dropout(y)
            case "rest of its batch":
                y = y - y.mean(0)
        return (y.movedim(-1, 1),)


class FaultyStep(actiontk.Transform):
    def __init__(self, fault):
        self.fault = fault
        self.fixed = fault in ("declared fixed", "cache is keyed")
        self.per_frame, self.sampler = fault == "declared per_frame", fault == "declared a sampler"
        self.extra = {"cache is keyed": object(), "picklable": lambda: None}.get(fault)

    def __call__(self, clip, rng):
        match self.fault:
            case "changed the clip":
                clip.joints[:] += 1
            case "one clip in training":
                return [clip, clip]
            case "varies":
                return clip.with_joints(clip.joints + np.random.default_rng().random())
            case "declared fixed" if rng:
                return clip.with_joints(clip.joints + rng.random())
            case "declared per_frame" | "declared a sampler":
                return clip.with_joints(clip.joints - clip.joints[0])
            case "in a loader worker" if torch.utils.data.get_worker_info():
                return clip.take(np.array([0]))
        return clip


@dataclass(frozen=True)
class FaultySource(actiontk.Source):
    clip_type = Skeleton
    channels: int
    frames: int = field(repr=False)

    def read(self):
        return Skeleton(np.ones((self.frames, 1, 25, self.channels), np.float32), NTU25)


class FaultyData(actiontk.ActionDataset):
    def __init__(self, fault):
        self.fault = fault

    def examples(self):
        return CLIPS[self.fault != "lacks a source" :]

    def splits(self, kinds):
        prefix = np.random.default_rng().random() if self.fault == "one listing to the next" else ""
        sources = [FaultySource(3 - (self.fault == "differs from examples"), frames) for frames in (1, 2)]
        return Splits(["a"], [Record(f"{prefix}{k}", 0, {"skeleton": s}) for k, s in enumerate(sources)])


class FaultyFusion(actiontk.Fusion):
    needs_validation = True

    def __init__(self, fault):
        self.fault = fault

    def fit(self, probabilities, labels):
        return {"weights": np.ones(2)} if self.fault == "plain values" else {}

    def __call__(self, probabilities):
        total = probabilities.sum(0)
        return {"overrules": 2 - total, "depends on the other clips": total / total.sum(0)}.get(
            self.fault, total
        )


def skeleton():
    return CLIPS[1].with_joints(CLIPS[1].joints.copy())


CHECKS = {
    FaultyNet: (BACKBONES, lambda config: testing.check_model(config, "AverageHead", skeleton())),
    FaultyStep: (TRANSFORMS, lambda config: testing.check_transform(config, skeleton())),
    FaultyData: (DATASETS, testing.check_dataset),
    FaultyFusion: (FUSIONS, testing.check_fusion),
}
# Each fault is named by a part of the complaint that it must draw.
FAULTS = {
    FaultyNet: "dry run, No gradient reaches backbone.spare, not finite, varies, rest of its batch,"
    " hints change, checkpoint does not restore",
    FaultyStep: "changed the clip, one clip in training, varies, declared fixed, cache is keyed,"
    " declared per_frame, declared a sampler, picklable, in a loader worker",
    FaultyData: "one listing to the next, lacks a source, differs from examples,"
    " fingerprint of a different clip",
    FaultyFusion: "overrules, plain values, depends on the other clips",
}


@pytest.mark.parametrize(
    ("cls", "fault"), [(cls, f) for cls, faults in FAULTS.items() for f in faults.split(", ")]
)
def test_a_fault_is_caught(monkeypatch, cls, fault):
    registry, check = CHECKS[cls]
    monkeypatch.setitem(registry.module_dict, "Faulty", cls)
    with pytest.raises(AssertionError, match=fault):
        check(dict(type="Faulty", fault=fault))
