"""The checks that actiontk's own components pass, and one real run. Install the package first."""

import actiontk
from actiontk import testing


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


def test_config_learns(tmp_path, monkeypatch):
    """Everything together, through the real engine."""
    monkeypatch.setenv("ACTIONTK_CACHE", str(tmp_path / "cache"))
    result = actiontk.train("example_demo", work_dir=tmp_path / "run", device="cpu")
    assert result.metrics["result"]["top1"] > 0.9
