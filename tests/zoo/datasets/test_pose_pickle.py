"""PYSKL's and MMAction2's annotation files."""

import os
import pickle

import numpy as np
import pytest

from actiontk import DataError
from actiontk_zoo.datasets.pose_pickle import PosePickle
from actiontk_zoo.readers.plain_pickle import load_plain
from tests.support.pose import figure


def annotation(name, label, people=1):
    keypoint = np.stack([figure(8, x=300 * (n + 1), wave=n / 4) for n in range(people)]).astype(np.float16)
    scores = np.full(keypoint.shape[:3], 0.5, np.float16)
    return dict(frame_dir=name, label=np.int64(label), keypoint=keypoint, keypoint_score=scores)


def write(tmp_path, content, protocol=2):
    (path := tmp_path / "poses.pkl").write_bytes(pickle.dumps(content, protocol))
    return str(path)


def listed(root, **options):
    return PosePickle(root, **options).splits({"skeleton"})


def ids(records):
    return [record.id for record in records]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_plain_values_and_arrays_load_as_pickle_loads_them(tmp_path, protocol):
    grid = np.arange(12.0).reshape(3, 4)
    arrays = [
        grid,
        grid.T,
        grid[:, ::2],
        grid.astype(">f4"),
        np.zeros((0, 2)),
        np.array(["é", "bc"]),
        grid > 3,
    ]
    plain = [np.float32(1.5), np.int64(3), np.str_("a"), {1, 2}, (None, b"x")]
    loaded = load_plain(tmp_path / write(tmp_path, [arrays, plain], protocol))
    assert loaded[1] == plain
    for found, expected in zip(loaded[0], arrays, strict=True):
        np.testing.assert_array_equal(np.asarray(found), expected)


def test_nothing_in_a_pickle_is_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for content, message in [([MakesFolder()], "mkdir"), ([np.array([1, "a"], object)], "array of object")]:
        with pytest.raises(DataError, match=message):
            listed(write(tmp_path, content))
    assert not (tmp_path / "made").exists()


def test_keypoints_and_scores_are_read_in_the_files_order(tmp_path):
    annotations = [annotation("a", 0, people=2), annotation("b", 1), annotation("c", 1, people=15)]
    root = write(tmp_path, dict(split=dict(train=["a", "b"], test=["c"]), annotations=annotations))
    splits = listed(root, classes=["sit", "wave"])
    two, one, crowd = (record.sources["skeleton"].read() for record in [*splits.train, *splits.test])
    np.testing.assert_array_equal(two.to_array(), annotations[0]["keypoint"])
    assert (splits.classes, two.layout.name, np.unique(two.scores)) == (["sit", "wave"], "coco17", 0.5)
    assert one.frame_shape == crowd.frame_shape == PosePickle(root).examples()[0].frame_shape == (2, 17, 2)


@pytest.mark.parametrize(
    ("names", "protocol"),
    [("xsub_train xsub_val xview_train xview_val", "xview"), ("train1 test1 train2 test2", 2)],
)
def test_protocols(tmp_path, names, protocol):
    split = dict(zip(names.split(), [["a", "b"], ["c"], ["b", "c"], ["a"]], strict=True))
    annotations = [annotation(name, label % 2) for label, name in enumerate("abcd")]
    root = write(tmp_path, dict(split=split, annotations=annotations))
    first, second = listed(root), listed(root, protocol=protocol)
    assert (ids(first.test), ids(second.train), ids(second.test)) == (["c"], ["b", "c"], ["a"])
    assert "Using the protocol" in first.notes[0]
    assert "1 clips are in no split" in first.notes[1]
    with pytest.raises(DataError, match="no protocol 'other'"):
        listed(root, protocol="other")


def test_a_bare_list_of_ntu_clips_is_split_by_person(tmp_path):
    poses = np.random.default_rng(0).normal(size=(1, 4, 25, 3))
    names = [(f"S001C001P{person:03}R001A{a + 1:03}", a) for person in range(5) for a in range(3)]
    annotations = [dict(frame_dir=name, label=a, keypoint=poses + at) for at, (name, a) in enumerate(names)]
    splits = listed(write(tmp_path, annotations))
    assert len({name[8:12] for name in ids(splits.test)}) == 1
    assert splits.test[0].sources["skeleton"].read().layout.name == "ntu25"


def test_all_problems_come_together(tmp_path):
    annotations = [annotation("a", 0), dict(frame_dir="b", label=1), annotation("c", 1) | dict(label=[0, 1])]
    root = write(tmp_path, dict(split=dict(train=["a", "b", "c"], test=["a"]), annotations=annotations))
    with pytest.raises(DataError, match=r"(?s)3 problems.*\(b\): it has no keypoint.*one label.*same clip"):
        listed(root)


@pytest.mark.parametrize("content", [b"", b"text", pickle.dumps([annotation("a", 0)])[:200], pickle.dumps(3)])
def test_other_files_are_named(tmp_path, content):
    (tmp_path / "poses.pkl").write_bytes(content)
    with pytest.raises(DataError, match=r"poses\.pkl"):
        listed("poses.pkl")
