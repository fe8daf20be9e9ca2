"""``actiontk.testing``: every built-in passes its checks."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import actiontk
from actiontk import (
    BACKBONES,
    DATASETS,
    EXTRACTORS,
    FUSIONS,
    HEADS,
    LOSSES,
    METRICS,
    READERS,
    TRANSFORMS,
    Features,
    Skeleton,
    Video,
    testing,
)
from actiontk.plugins.discovery import discover
from actiontk.plugins.options import parameters
from actiontk_zoo.layouts import NTU25
from tests.support.helpers import numbered_frames, person, write_ntu_skeleton, write_video
from tests.support.hub import save_tiny_model
from tests.support.pose import JSON_WRITERS, figure, save
from tests.zoo.extractors.blazepose.conftest import models  # noqa: F401

_rng = np.random.default_rng(0)
CLIPS = [
    Video(list(_rng.integers(0, 256, (8, 32, 32, 3), np.uint8))),
    Skeleton(np.stack([person(8, _rng), person(8, _rng, x=1)], axis=1), NTU25),
    Features(_rng.normal(size=(8, 2, 5)).astype(np.float32)),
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
    "JHMDB": hmdb51,
}
POSES = figure(frames=4)


def table(name, header, rows):
    np.savetxt(name, rows, "%.2f", ",", header="\n".join(map(",".join, header)), comments="")
    return [name]


def deeplabcut():
    joints = [joint for joint in actiontk.LAYOUTS["coco17"].joints for _ in "xy"]
    header = [["scorer", *["net"] * 34], ["bodyparts", *joints], ["coords", *"xy" * 17]]
    return table("a.csv", header, np.column_stack([range(4), POSES.reshape(4, -1)]))


def keypoint_csv():
    return table("a.csv", [[f"{axis}{joint}" for joint in range(17) for axis in "xy"]], POSES.reshape(4, -1))


def image_folder():
    Path("frames").mkdir()
    for number, frame in enumerate(CLIPS[0].frames):
        Image.fromarray(frame).save(f"frames/{number}.png")
    return ["frames"]


def ntu_files(name):
    videos("a.avi")
    write_ntu_skeleton(Path("a.skeleton"), [[(7, pose)] for pose in person(20, _rng)])
    return [name]


def pickled_clip():
    Path("a.pkl").write_bytes(pickle.dumps({"keypoint": POSES[None]}))
    return ["a.pkl"]


def pose_arrays():
    for number, pose in enumerate(POSES):
        save(Path(f"frames/{number}.npy"), pose)
    return ["frames", save(Path("a.npy"), POSES)]


def pose_json():
    return [write(Path(name), [[pose] for pose in POSES]) for name, write in JSON_WRITERS.items()]


def skeleton_npz():
    np.savez("a.npz", joints=POSES[:, None], layout=actiontk.LAYOUTS["coco17"].json)
    return ["a.npz"]


def mat(name, **arrays):
    savemat(name, arrays)
    return [name]


def ultralytics_text():
    Path("labels").mkdir()
    for number, pose in enumerate(POSES, 1):
        np.savetxt(f"labels/a_{number}.txt", [[0, 0.5, 0.5, 0.2, 0.4, *pose.ravel() / 1000]], "%g")
    return ["labels"]


# Each writes files or folders of a reader's format into the current folder, and returns their paths.
SAMPLES = {
    "DeepLabCut": deeplabcut,
    "ImageFolder": image_folder,
    "KeypointCsv": keypoint_csv,
    "NTUPeopleCrop": lambda: ntu_files("a.avi"),
    "NTUSkeleton": lambda: ntu_files("a.skeleton"),
    "PickledClip": pickled_clip,
    "PoseArray": pose_arrays,
    "PoseJson": pose_json,
    "SkeletonNpz": skeleton_npz,
    "UTDDepth": lambda: mat("a_depth.mat", d_depth=_rng.integers(2000, 3600, (16, 16, 4), np.uint16)),
    "UTDSkeleton": lambda: mat("a_skeleton.mat", d_skel=person(4, _rng)[:, :20].transpose(1, 2, 0)),
    "UltralyticsText": ultralytics_text,
    "Video": lambda: ntu_files("a.avi"),
}


def tiny_model():
    save_tiny_model("dinov2", Path("tiny"))
    return "tiny"


@pytest.mark.parametrize("name", built_in(BACKBONES))
def test_built_in_backbone(name):
    (clip,) = clips_for(BACKBONES.require(name))
    options = {"pretrained": tiny_model()} if name == "PretrainedTransformer" else {}
    testing.check_model(small(BACKBONES, name) | options, "AverageHead", clip)


@pytest.mark.parametrize("name", built_in(HEADS))
def test_built_in_head(name):
    if HEADS.require(name).axes == ("time",):
        task = "timeline" if name == "MultiStageTCN" else "clip"
        testing.check_model("FeatureSequence", name, CLIPS[2], task)
    else:
        testing.check_model(small(BACKBONES, "SlowFast") | {"stages": 1}, name, CLIPS[0])


@pytest.mark.parametrize("name", built_in(TRANSFORMS))
def test_built_in_transform(name):
    options = {"size": (24, 24)} if name == "Resize" else {}
    clips = CLIPS[:2] if name == "Flip" else clips_for(TRANSFORMS.require(name))  # Features have no sides.
    assert clips
    for clip in clips:
        testing.check_transform(small(TRANSFORMS, name) | options, clip)


@pytest.mark.parametrize("name", built_in(DATASETS))
def test_built_in_dataset(name):
    testing.check_dataset(small(DATASETS, name) | (WRITERS[name]() or {}))


@pytest.mark.parametrize("name", built_in(FUSIONS))
def test_built_in_fusion(name):
    testing.check_fusion(name)


@pytest.mark.parametrize("name", built_in(READERS))
def test_built_in_reader(name):
    for path in SAMPLES[name]():
        testing.check_reader(name, path)


def walking(real_data):
    return Video(actiontk.read_video(real_data / "weizmann/walk/daria_walk.avi")[30:36])


@pytest.mark.parametrize("name", built_in(EXTRACTORS))
def test_built_in_extractor(name, request):
    config, clip = small(EXTRACTORS, name), CLIPS[0]
    if name == "BlazePose":
        request.getfixturevalue("models")
        clip = walking(request.getfixturevalue("real_data"))
    if name == "PretrainedFeatures":
        pytest.importorskip("onnxscript")
        config |= {"model": tiny_model(), "size": None, "frames": len(clip)}
    testing.check_extractor(config, clip)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("name", built_in(LOSSES))
def test_built_in_loss(name, class_weight):
    testing.check_loss(dict(type=name, class_weight=class_weight))


@pytest.mark.parametrize("name", built_in(METRICS))
def test_built_in_metric(name):
    testing.check_metric(name)
