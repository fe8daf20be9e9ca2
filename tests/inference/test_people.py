"""A label or a timeline for each person, and the video with them drawn on it."""

import csv
from pathlib import Path

import av
import numpy as np
import pytest

import actiontk
from actiontk import Skeleton
from actiontk.data.drawing import BODY_COLOURS
from actiontk.inference.person_crop import isolate, still_crop
from tests.support.blobs import CORNERS, FPS, film
from tests.support.helpers import write_video


def side_by_side(*scripts):
    rng = np.random.default_rng(0)
    frames = np.concatenate([film(script, rng)[0] for script in scripts], axis=2)
    return write_video(Path("together.mp4"), frames, rate=FPS)


def test_each_person_gets_their_own_label_and_box(cli, blob_run):
    moves = ["upwards", "across", "across", "upwards"]
    video = side_by_side(*([(move, 16)] for move in moves))
    (entry,) = cli.json("predict", blob_run, video, "--people", "-o", "out.csv")
    assert [(person["id"], person["label"]) for person in entry["people"]] == list(enumerate(moves))
    for number, person in enumerate(entry["people"]):
        assert person["box"] == pytest.approx([48 * number + 20, 20, 48 * number + 28, 28], abs=5)
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [(row["person"], row["label"]) for row in rows[1:]] == [(str(n), m) for n, m in enumerate(moves)]


def test_each_person_gets_their_own_timeline(cli, blob_run):
    video = side_by_side([("across", 16), ("idle", 44)], [("idle", 30), ("upwards", 16), ("idle", 14)])
    (entry,) = cli.json("predict", blob_run, video, "--people", "--timeline")
    found = [[tuple(item.values())[:3] for item in person["segments"]] for person in entry["people"]]
    assert found == [
        [(0, pytest.approx(1.6, abs=0.3), "across")],
        [(pytest.approx(3, abs=0.3), pytest.approx(4.6, abs=0.3), "upwards")],
    ]


def test_people_in_an_array_of_skeletons_are_labelled_as_if_each_were_alone(tiny_run):
    model = actiontk.load(tiny_run, stream="skeleton")
    joints = np.random.default_rng(0).normal(0, 0.1, (20, 3, 13, 3)) + np.array([1, 4, 7])[:, None, None]
    people = sorted(actiontk.predict_people(model, joints), key=lambda person: person.box)
    for number, person in zip(range(3), people, strict=True):
        assert person.prediction.probabilities == pytest.approx(
            model.predict(joints[:, number]).probabilities
        )


def test_the_drawn_video_keeps_its_size_and_rate_and_shows_each_person(cli, blob_run):
    video = side_by_side([("across", 16)], [("upwards", 16)])
    cli("predict", blob_run, video, "--people", "-o", "drawn.mp4")
    with av.open("drawn.mp4") as container:
        assert container.streams.video[0].codec_context.name == "h264"
    assert actiontk.frame_times(Path("drawn.mp4")) == pytest.approx(np.arange(16) / FPS, abs=1e-3)
    drawn = actiontk.read_video("drawn.mp4").astype(int)
    assert drawn.shape == (16, 48, 96, 3)
    for number, half in enumerate(np.split(drawn, 2, axis=2)):
        coloured = np.abs(half - BODY_COLOURS[number]).max(-1) < 50
        assert coloured.sum((1, 2)).mean() > 50


@pytest.mark.parametrize("seed", range(20))
def test_a_crop_holds_its_person_and_no_one_who_keeps_apart(seed):
    rng = np.random.default_rng(seed)
    person, other = (
        Skeleton(rng.uniform((left, 20), (left + 60, 90), (5, 1, 3, 2)).astype(np.float32), CORNERS)
        for left in rng.permutation([5, 75])
    )

    def inside(skeleton, region):
        return ((region[:2] - 1 <= skeleton.joints) & (skeleton.joints <= region[2:] + 1)).all(-1)

    region = still_crop(person, [other], (100, 140, 3))
    assert inside(person, region).all() and not inside(other, region).any()


def test_only_a_persons_surroundings_change_in_their_timeline():
    before, frame = np.zeros((100, 140, 3), np.uint8), np.ones((100, 140, 3), np.uint8)
    changed = np.argwhere(isolate((20, 30, 40, 70), frame, before).any(-1))
    assert (changed.min(0).tolist(), changed.max(0).tolist()) == ([20, 10], [79, 49]) and not before.any()
