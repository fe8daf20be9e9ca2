"""What version 1 stored opens, whole, and gives the results that it gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import actiontk

STORED = Path(__file__).parents[1] / "stored" / "v1"
EXPECTED = json.loads((STORED / "predictions.json").read_text())


def clip(kind):
    """Arrays from a formula, so that no decoder or random generator has a part in the result."""
    if kind == "video":
        return (np.arange(8 * 32 * 32 * 3).reshape(8, 32, 32, 3) ** 2 % 251).astype(np.uint8)
    return np.sin(np.arange(8 * 13 * 3, dtype=np.float32)).reshape(8, 13, 3)


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED / "run", tmp_path / "run")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_checkpoint_predicts_as_it_did(run, name):
    model = actiontk.load(run, stream=name, device="cpu")
    found = model.predict(clip(model.streams[name].kind)).probabilities
    assert found == pytest.approx(EXPECTED[name], rel=1e-3)


def test_score_files_fuse_as_they_did(cli, run):
    stored = json.loads((run / "metrics.json").read_text())["result"]
    fused = cli.json("fuse", *(run / name / "scores.npz" for name in EXPECTED))
    assert [fused[key] for key in ("top1", "clips")] == [stored[key] for key in ("top1", "clips")]


def test_the_run_resumes_from_its_config(cli, run):
    before = json.loads((run / "metrics.json").read_text())["result"]
    (run / "stgcn" / "scores.npz").unlink()
    done = cli("train", run / "config.py", "--work-dir", run, "--resume", "--device", "cpu", "--json")
    assert done.stderr.count("already finished") == len(EXPECTED) - 1
    assert json.loads(done.stdout)["result"]["top1"] == before["top1"]


def test_the_run_has_a_report(run):
    page = actiontk.write_report(run).read_text()
    assert all(name in page for name in EXPECTED)
