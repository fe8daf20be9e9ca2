"""Clips that are unlike every class."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

import actiontk
from actiontk import Features, Skeleton
from actiontk.evaluation.novelty import KnownClips, describe_clip
from tests.support.blobs import CORNERS, FPS, film
from tests.support.helpers import write_video


def test_about_95_in_100_new_people_are_kept_and_another_class_is_not():
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 1, (5, 30))

    def clips(labels, people):
        looks = rng.normal(0, 0.7, (max(people) + 1, 30))
        values = centres[labels] + looks[people] + rng.normal(0, 0.3, (4, len(labels), 30))
        return [Features(own.astype(np.float32)) for own in values.swapaxes(0, 1)]

    labels, people = np.arange(600) % 4, np.arange(600) // 12
    rows = np.stack([describe_clip(clip) for clip in clips(labels, people)])
    KnownClips.fit({"a": rows}, labels, people.astype(str), None).save(Path("known.npz"))
    known = KnownClips.load(Path("known.npz"))

    def kept(labels):
        return np.mean([known.novelty({"a": clip}, None).is_known for clip in clips(labels, np.arange(600))])

    assert kept(labels) == pytest.approx(0.95, abs=0.04)
    assert kept(np.full(600, 4)) < 0.3


def test_no_support_for_any_class_is_novel_and_a_tie_of_two_is_not():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 10
    held_out = softmax(8 * np.eye(10)[labels] + rng.normal(size=(200, 10)), axis=1)
    known = KnownClips.fit({}, labels, np.arange(200).astype(str), held_out)
    assert known.novelty({}, softmax([9, 9, *[0] * 8])).is_known
    assert not known.novelty({}, softmax([4, *[0] * 9])).is_known  # Although its top probability is higher.


def test_a_skeleton_is_described_alike_wherever_it_is_and_however_large():
    joints = np.random.default_rng(0).random((9, 1, 3, 2), np.float32)
    moved = np.concatenate([0 * joints, 30 * joints + 400], axis=1)
    assert describe_clip(Skeleton(moved, CORNERS)) == pytest.approx(
        describe_clip(Skeleton(joints, CORNERS)), abs=1e-4
    )


def test_too_few_clips_set_no_threshold():
    rows = np.random.default_rng(0).random((18, 3), np.float32)
    assert KnownClips.fit({"a": rows}, np.arange(18) % 2, np.arange(18).astype(str), None) is None


def test_predict_says_unknown_and_a_timeline_leaves_it_out(cli, blob_run):
    rng = np.random.default_rng(0)
    for move in ("across", "slant"):
        write_video(Path(f"{move}.mp4"), film([(move, 16)], rng)[0], rate=FPS)
    write_video(Path("empty.mp4"), np.zeros((16, 48, 48, 3), np.uint8), rate=FPS)
    entries = cli.json("predict", blob_run, "across.mp4", "slant.mp4", "empty.mp4")
    assert [entry["known"] for entry in entries] == [True, False, False]
    assert entries[1]["label"] in ("across", "upwards") and entries[1]["novelty"] > entries[0]["novelty"]
    assert "unknown (nearest: " in cli("predict", blob_run, "slant.mp4").stdout
    for stream in ("clip", "moments"):
        entries = cli.json("predict", blob_run, "across.mp4", "slant.mp4", "--timeline", "--stream", stream)
        assert [len(entry["segments"]) for entry in entries] == [1, 0]


def test_a_checkpoint_away_from_its_run_calls_every_clip_known(blob_run):
    shutil.copy(next(blob_run.glob("clip/*.pth")), "model.pth")
    prediction = actiontk.load("model.pth").predict(film([("slant", 16)], np.random.default_rng(0))[0])
    assert prediction.known and prediction.novelty is None
