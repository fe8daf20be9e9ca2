"""A run whose folder of clips changes, moves, or is swapped for another."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import actiontk
from tests.support.engine import PLAIN, train

ONE = PLAIN | dict(dataset=dict(type="ClipFolder", root="clips"), train_cfg=dict(max_epochs=1))
TWO = dict(streams=dict(x=ONE, y=ONE), fusion=dict(type="SoftmaxSum"))


def add_clips(numbers, root="clips", classes="ab"):
    for label in classes:
        Path(root, label).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            rng = np.random.default_rng([number, *label.encode()])
            np.save(f"{root}/{label}/{number}.npy", rng.normal(size=(6, 17, 2)))


def test_training_clips_are_never_scored_unasked():
    add_clips(range(10))
    for clip in train(ONE).scores.ids:
        Path(f"clips/{clip}.npy").unlink()
    add_clips(range(10, 18))
    scored = actiontk.test("run").scores.ids
    assert len(scored) and all(int(clip[2:]) >= 10 for clip in scored)
    result = actiontk.test("run", cfg_options={"dataset.test_share": 1})
    assert len(result.scores.ids) == 16
    assert result.metrics["data"]["left_out"]["trained"] == len(list(Path("clips").rglob("?.npy")))


def test_all_of_a_new_folder_is_scored_whatever_its_splits_groups_and_letter_case():
    add_clips(range(4))
    train(ONE, dataset__group="[0-3]", dataset__test_groups="3")
    add_clips([7], "new/train", "AB")
    add_clips([8], "new/test_set", "AB")
    scores = actiontk.test("run", data_root="new", cfg_options={"dataset.test_share": 1}).scores
    assert sorted(scores.labels) == [0, 0, 1, 1]


def test_all_of_a_new_list_is_scored_and_not_the_old_test_list():
    add_clips(range(4))
    for name, numbers in [("train", [0]), ("test", [1]), ("new", [2, 3])]:
        rows = [f"clips/{label}/{number}.npy {label}" for label in "ab" for number in numbers]
        Path(f"{name}.txt").write_text("\n".join(rows))
    train(ONE | dict(dataset=dict(type="ClipList", root="train.txt", test_list="test.txt")))
    scores = actiontk.test("run", data_root="new.txt", cfg_options={"dataset.test_share": 1}).scores
    assert sorted(clip[-5] for clip in scores.ids) == [*"2233"]
    options = {"dataset.test_share": 1, "dataset.type": "ClipFolder"}
    assert len(actiontk.test("run", data_root="clips", cfg_options=options).scores.ids) == 6


@pytest.mark.parametrize("stream", [None, "y"])
def test_changed_clips_are_refused_before_the_next_stream_trains(stream):
    add_clips(range(5))
    train(TWO, stream="x")
    add_clips(range(5, 10))
    with pytest.raises(actiontk.RunError, match="clips or their labels have changed"):
        train(TWO, resume=True, stream=stream)
    assert not Path("run/y").exists()


def test_a_run_follows_its_data_when_that_moves():
    add_clips(range(5))
    train(TWO, stream="x")
    shutil.move("clips", "moved")
    result = train(TWO, resume=True, dataset__root="moved")
    assert actiontk.test("run").metrics == result.metrics
