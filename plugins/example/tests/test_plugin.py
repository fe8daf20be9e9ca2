"""The checks that actiontk's own components pass, and two real runs. Install the package first."""

import numpy as np
import pytest
from actiontk_example.dataset import GESTURES, Gesture

import actiontk
from actiontk import testing


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """Keep the tests' clips out of your own cache."""
    monkeypatch.setenv("ACTIONTK_CACHE", str(tmp_path_factory.mktemp("cache")))


def write_arm_file(path, gesture, seed):
    """Write a synthetic gesture at 25 frames a second."""
    joints = Gesture(gesture, seed).read().joints
    times = np.arange(len(joints)) / 25
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack([times, joints.reshape(len(joints), -1)]), fmt="%.3f")
    return path


def test_backbone():
    """Shapes, gradients, bf16 and a checkpoint round trip."""
    (clip,) = actiontk.DATASETS.build(dict(type="ExampleData")).examples()
    testing.check_model(dict(type="ExampleNet", width=8), "AverageHead", clip)


def test_dataset():
    """Stable records, the cache's round trip, and loader workers."""
    testing.check_dataset(dict(type="ExampleData", clips=2))


def test_fusion():
    """Valid scores, each clip on its own."""
    testing.check_fusion("ExampleFusion")


def test_reader(tmp_path):
    """A sound file, a moved copy and damaged ones."""
    testing.check_reader("ExampleReader", write_arm_file(tmp_path / "wave.arm", "wave", (0,)))


def test_extractor():
    """A repeatable result of the promised shape, which survives the cache."""
    testing.check_extractor("ExampleExtractor", Gesture("stir", (0,)).read())


def test_loss():
    """A mean over the rows, with finite gradients."""
    testing.check_loss("ExampleLoss")


def test_metric():
    """Plain figures, even for a split that lacks a class."""
    testing.check_metric("ExampleMetric")


def test_config_learns(tmp_path):
    """The data set, the backbone and the fusion together, through the real engine."""
    result = actiontk.train("example_demo", work_dir=tmp_path / "run", device="cpu")
    assert result.metrics["result"]["top1"] > 0.9


def test_folder_is_learnt_and_a_new_file_predicted(tmp_path):
    """The reader, the extractor, the loss and the metric together."""
    clips, run = tmp_path / "clips", tmp_path / "run"
    for label, gesture in enumerate(GESTURES):
        for take in range(10):
            write_arm_file(clips / gesture / f"{take}.arm", gesture, (label, take))
    result = actiontk.train("example_folder", data_root=clips, work_dir=run, device="cpu")
    assert result.metrics["result"]["worst_recall"] > 0.9

    new = write_arm_file(tmp_path / "new.arm", "stir", (99,))
    assert actiontk.load(run, device="cpu").predict(new).label == "stir"
