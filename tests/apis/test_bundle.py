"""A bundle gives a run's results without torch."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import actiontk
from actiontk.inference.bundle import Bundle
from actiontk.runs.run import Run
from tests.support.blobs import FPS, BlobPose, film
from tests.support.helpers import write_video

pytest.importorskip("onnxruntime")
pytest.importorskip("torch", minversion="2.8")
int8 = pytest.importorskip("actiontk.apis.export.int8")

# Importing a module that is None fails.
WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "mmengine", "mmcv", "transformers", "scipy", "PIL"]))
sys.path.insert(0, sys.argv.pop(1))
import actiontk, actiontk.cli
from tests.support.blobs import BlobPose
actiontk.EXTRACTORS.register_module(module=BlobPose)
actiontk.cli.main()
"""


@pytest.fixture(scope="module")
def bundle(_blob_run, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(actiontk.EXTRACTORS.module_dict, "BlobPose", BlobPose)
        return actiontk.export(_blob_run, tmp_path_factory.mktemp("export") / "bundle")["bundle"]


@pytest.fixture
def video():
    script = [("idle", 10), ("across", 16), ("idle", 20), ("upwards", 16)]
    return write_video(Path("new.mp4"), film(script, np.random.default_rng(0))[0], rate=FPS)


def test_it_predicts_and_embeds_as_the_run_does(blob_run, bundle, video, monkeypatch):
    run = actiontk.load(blob_run)
    expected, embeddings = run.predict(video), run.embed(video)
    monkeypatch.delattr(BlobPose, "load")  # The bundle has the extractor's files.
    exported = actiontk.load(bundle)
    found = exported.predict(video)
    assert found.probabilities == pytest.approx(expected.probabilities, abs=1e-4)
    assert (found.known, found.novelty) == (expected.known, expected.novelty)
    for name, embedding in exported.embed(video).items():
        assert embedding == pytest.approx(embeddings[name], abs=1e-3)
        assert np.array_equal(exported.preprocess(video)[name], run.preprocess(video)[name])
    alone = actiontk.load(bundle, stream="clip").predict(video)
    assert alone.probabilities == pytest.approx(expected.streams["clip"], abs=1e-4)


def without_torch(*args):
    command = [sys.executable, "-c", WITHOUT_TORCH, Path(__file__).parents[2], *args]
    return subprocess.run(command, capture_output=True, text=True)


def test_without_torch_doctor_passes_and_train_says_what_to_install():
    doctor = without_torch("doctor", "--json")
    statuses = {finding["name"]: finding["status"] for finding in json.loads(doctor.stdout)}
    assert doctor.returncode == 0
    assert (statuses["onnxruntime"], statuses["video"], statuses["torch"]) == ("ok", "ok", "warning")
    train = without_torch("train", "sv_gcn_demo")
    assert train.returncode == 1
    assert train.stderr.startswith("Error: train needs") and "pip install ." in train.stderr


def test_it_gives_timelines_of_people_and_draws_them_without_torch(cli, blob_run, bundle, video):
    options = [video, "--timeline", "--people"]
    done = without_torch("predict", bundle, *options, "--json", "-o", "drawn.mp4")
    assert done.returncode == 0 and Path("drawn.mp4").exists(), done.stderr
    ((found,), (expected,)) = json.loads(done.stdout), cli.json("predict", blob_run, *options)
    assert len(found["segments"]) == 2
    assert found["people"][0]["segments"] == [pytest.approx(item, abs=1e-4) for item in expected["segments"]]


def test_it_holds_only_data_and_no_path(blob_run, bundle):
    files = [path for path in bundle.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".onnx", ".npz"}
    assert not any(str(blob_run.parent).encode() in path.read_bytes() for path in files)


def test_mistakes(cli, blob_run, bundle, video):
    assert "exists" in cli.error("export", blob_run, "-o", bundle)
    assert "is for a bundle" in cli.error("export", blob_run, "-o", "model.onnx", "--int8")
    assert "Did you mean 'clip'" in cli.error("predict", bundle, video, "--stream", "clips")
    copy = shutil.copytree(bundle, Path("copy"))
    (copy / "network_0.onnx").write_bytes(b"cut")
    assert "network_0.onnx cannot be read" in cli.error("predict", copy, video)
    (copy / "bundle.json").write_text('{"format_version": 2}')
    assert "newer actiontk" in cli.error("predict", copy, video)
    (copy / "bundle.json").write_text('{"format_version": 1, "streams": [{}]}')
    assert "not as actiontk wrote it" in cli.error("predict", copy, video)


def test_int8_keeps_in_float_a_part_that_would_cost_accuracy(blob_run, bundle, monkeypatch, capsys):
    quantise = int8.quantise_file

    def spoil_the_first(path, views):
        quantise(path, [0 * view for view in views] if path.stem == "network_1" else views)

    monkeypatch.setattr(int8, "_SMALLEST_BYTES", 0)
    monkeypatch.setattr(int8, "quantise_file", spoil_the_first)
    copy = shutil.copytree(bundle, Path("copy"))
    int8.Quantiser(Run.open(blob_run), None).quantise(Bundle(copy))
    messages = capsys.readouterr().err
    assert "clip is now int8" in messages and "moments stays in float" in messages
    assert "top-1 was 100.0% before and is 100.0% after" in messages
    assert (copy / "network_1.onnx").read_bytes() == (bundle / "network_1.onnx").read_bytes()
    assert b"Quantize" in (copy / "network_0.onnx").read_bytes()
