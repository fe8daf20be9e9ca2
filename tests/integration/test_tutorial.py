"""Every command of the tutorial, on synthetic stick figures and with a tiny random DINOv2."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import actiontk
from actiontk_zoo.datasets.stick_figures import ACTIONS, act, draw
from tests.integration.test_docs import ROOT, commands
from tests.support.helpers import write_video
from tests.support.hub import save_tiny_model
from tests.support.server import send_file, serve_fixture  # noqa: F401

CLASSES = {"wave": "wave", "kick": "kick forwards"}


def perform(label, rng):
    return draw(act(ACTIONS[CLASSES[label]], rng)[::4], False, 48, rng)


def test_from_a_folder_to_a_live_bundle(cli, real_data, serve, monkeypatch):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("torch", minversion="2.8")
    shutil.copytree(real_data / "blazepose", "models", copy_function=shutil.copyfile)
    Path("models").chmod(0o755)
    save_tiny_model("dinov2", Path("models/facebook/dinov2-small"))
    monkeypatch.setenv("ACTIONTK_MODELS", str(Path("models").resolve()))
    rng = np.random.default_rng(0)
    for label in CLASSES:
        Path("my_clips", label).mkdir(parents=True)
        for person in ("anna", "ben", "cora", "dev"):
            write_video(Path("my_clips", label, f"{person}_1.mp4"), perform(label, rng), rate=8)
    write_video(Path("new.mp4"), perform("wave", rng), rate=8)
    write_video(Path("long.mp4"), perform("wave", rng) + perform("kick", rng), rate=8)

    check, train, report, predict, timeline, export, live = commands(ROOT / "docs/tutorial.md")
    assert "No problems." in cli(*check).stdout
    assert cli.json(*train, "--epochs", 5)["data"]["people_held_out"]
    assert Path(cli.json(*report)["report"]).samefile("work_dirs/my_clips/report.html")
    assert cli.json(*predict)[0]["label"] == "wave"
    cli(*timeline)
    assert len(actiontk.read_video("drawn.mp4")) == len(actiontk.read_video("long.mp4"))
    cli(*export)
    address = serve(lambda connection, _: send_file(connection, Path("long.mp4").read_bytes()))
    lines = cli(*(address if word.startswith("http") else word for word in live)).stdout.splitlines()
    assert [json.loads(line)["label"] for line in lines] == ["wave", "kick"]
