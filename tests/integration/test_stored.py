"""What each format version stored opens, whole, and gives the results that it gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import actiontk

STORED = Path(__file__).parents[1] / "stored"
EXPECTED = {
    path.parent.name: json.loads(path.read_text()) for path in sorted(STORED.glob("*/predictions.json"))
}
STREAMS = [(version, name) for version, names in EXPECTED.items() for name in names]
every_version = pytest.mark.parametrize("version", EXPECTED)


def clip(kind):
    """Arrays from a formula, so that no decoder or random generator has a part in the result."""
    if kind == "video":
        return (np.arange(8 * 32 * 32 * 3).reshape(8, 32, 32, 3) ** 2 % 251).astype(np.uint8)
    return np.sin(np.arange(8 * 13 * 3, dtype=np.float32)).reshape(8, 13, 3)


def moving_blob():
    """Smooth, so that its optical flow hardly depends on OpenCV's version."""
    time, y, x = np.ogrid[:8, :32, :32]
    grey = 255 * np.exp(-((x - 8 - 2 * time) ** 2 + (y - 16) ** 2) / 30)
    return np.repeat(grey[..., None], 3, -1).astype(np.uint8)


@pytest.fixture
def run(version, tmp_path):
    return shutil.copytree(STORED / version / "run", tmp_path / "run")


@pytest.mark.parametrize(("version", "name"), STREAMS)
def test_a_checkpoint_predicts_as_it_did(run, version, name):
    model = actiontk.load(run, stream=name, device="cpu")
    if name == "motion":
        assert model.predict(moving_blob()).probabilities == pytest.approx(EXPECTED[version][name], abs=0.02)
    else:
        found = model.predict(clip(model.streams[name].kind)).probabilities
        assert found == pytest.approx(EXPECTED[version][name], rel=1e-3)


def test_a_bundle_predicts_as_its_run_does():
    pytest.importorskip("onnxruntime")
    run, bundle = (actiontk.load(STORED / "v2" / name) for name in ("run", "bundle"))
    expected, found = (model.predict(moving_blob(), clip("skeleton")) for model in (run, bundle))
    assert found.probabilities == pytest.approx(expected.probabilities, abs=1e-3)
    assert found.novelty == pytest.approx(expected.novelty, rel=1e-2)


@every_version
def test_score_files_fuse_as_they_did(cli, run, version):
    stored = json.loads((run / "metrics.json").read_text())
    scores = [run / name / "scores.npz" for name in EXPECTED[version]]
    fused = cli.json("fuse", *scores, "--fusion", stored["fusion"]["type"])
    assert [fused[key] for key in ("top1", "clips")] == [stored["result"][key] for key in ("top1", "clips")]


@every_version
def test_the_run_resumes_from_its_config(cli, run, version):
    before = json.loads((run / "metrics.json").read_text())["result"]
    (run / "stgcn" / "scores.npz").unlink()
    done = cli("train", run / "config.py", "--work-dir", run, "--resume", "--device", "cpu", "--json")
    assert done.stderr.count("already finished") == len(EXPECTED[version]) - 1
    assert json.loads(done.stdout)["result"]["top1"] == before["top1"]


@every_version
def test_the_run_has_a_report(run, version):
    page = actiontk.write_report(run).read_text()
    assert all(name in page for name in EXPECTED[version])
