from pathlib import Path

import numpy as np
import pytest

from actiontk import DataError
from actiontk.data.clip_files import open_path
from actiontk_zoo.layouts import COCO17, MEDIAPIPE33

JOINTS = np.random.default_rng(0).uniform(10, 90, (4, 1, 33, 3)).astype(np.float32)


def save(**changes):
    np.savez("clip.npz", **{"joints": JOINTS, "layout": MEDIAPIPE33.json, **changes})
    return Path("clip.npz")


def read(path):
    (clip,) = open_path(path)
    return clip.source.read()


def test_joints_and_a_layout_are_enough():
    np.testing.assert_array_equal(read(save()).joints[:, :1], JOINTS)


def test_another_kind_of_archive_is_not_claimed():
    np.savez("scores.npz", scores=np.zeros(3))
    assert open_path(Path("scores.npz")) == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"joints": JOINTS[0]}, "shape"),
        ({"joints": JOINTS[:0]}, "shape"),
        ({"joints": JOINTS.astype(str)}, "not numbers"),
        ({"joints": JOINTS.astype(object)}, "NumPy archive"),
        ({"scores": np.ones(4)}, "scores"),
        ({"times": np.array([0, 2, 1, 3])}, "times"),
        ({"ids": np.zeros((4, 1))}, "ids"),
        ({"layout": "[]"}, "layout"),
        ({"layout": COCO17.json}, "layout has 17"),
    ],
)
def test_a_malformed_file_is_named_with_the_cause(changes, cause):
    with pytest.raises(DataError, match=rf"clip\.npz.*{cause}"):
        read(save(**changes))


def test_damage_anywhere_gives_a_clip_or_a_plain_error():
    whole, rng, refused = save().read_bytes(), np.random.default_rng(0), 0
    for _ in range(100):
        data = bytearray(whole[: rng.choice([len(whole), rng.integers(1, len(whole))])])
        data[rng.integers(len(data))] ^= 0xFF
        Path("clip.npz").write_bytes(data)
        try:
            for clip in open_path(Path("clip.npz")):
                np.testing.assert_array_equal(clip.source.read().joints[:, :1], JOINTS)
        except DataError:
            refused += 1
    assert refused > 50
