"""``new-plugin`` and ``doctor``."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import actiontk
from tests.support.plugin import forget, site_fixture  # noqa: F401

EXAMPLE = Path(__file__).parents[2] / "plugins" / "example"


def files_in(folder):
    return {
        path.relative_to(folder): path.read_text("utf-8")
        for path in folder.rglob("*.*")
        if path.suffix in (".py", ".md", ".cfg", ".toml")
        and not {"build", ".pytest_cache"} & set(path.relative_to(folder).parts)
    }


def findings(cli, status):
    return {finding["name"]: finding for finding in json.loads(cli("doctor", "--json", status=status).stdout)}


def test_the_example_is_the_template(cli):
    cli("new-plugin", "example")
    assert files_in(Path("example")) == files_in(EXAMPLE)


def test_a_new_plugin_is_installed_tested_listed_composed_trained_and_benchmarked(cli, site):
    plugin = cli.json("new-plugin", "my-gait")
    assert (plugin["distribution"], plugin["backbone"]) == ("actiontk-my-gait", "MyGaitNet")
    for text in files_in(Path("my-gait")).values():
        assert not re.search(r"example(?!s?\()", text, re.IGNORECASE)  # Two methods have that name.
    pip = [
        "pip",
        "install",
        "-q",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        str(site.path),
    ]
    subprocess.run([sys.executable, "-m", *pip, "./my-gait"], check=True)
    forget()

    listed = {row["name"] for row in cli.json("list") if row["distribution"] == "actiontk-my-gait"}
    endings = ["Net", "Data", "Fusion", "Reader", "Extractor", "Loss", "Metric"]
    assert listed == {"my_gait_demo", "my_gait_folder", *(f"MyGait{ending}" for ending in endings)}
    assert findings(cli, status=0)["plugin actiontk-my-gait"]["detail"] == "0.1.0, 9 components load"
    environment = os.environ | {"PYTHONPATH": str(site.path)}
    tested = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd="my-gait", env=environment, capture_output=True, text=True
    )
    assert tested.returncode == 0 and "9 passed" in tested.stdout, tested.stdout

    cli("compose", "--dataset", "StickFigures", "--backbone", "MyGaitNet", "-o", "theirs.py")
    cli("compose", "--dataset", "MyGaitData", "--backbone", "MyGaitNet", "-o", "own.py")
    assert cli.json("train", "own.py", "--epochs", 8, "--device", "cpu")["result"]["top1"] > 0.9
    cli("train", "my_gait_demo", "--epochs", 1, "--device", "cpu")
    assert Path("work_dirs/my_gait_demo/scores.npz").exists()
    (measured,) = cli.json("benchmark", "own.py", "--device", "cpu", "--seconds", 0)
    assert measured["backbone"] == "MyGaitNet" and measured["loader_rate"] > 0


@pytest.mark.parametrize(
    ("name", "package", "backbone"),
    [("actiontk_Pose-3D", "actiontk_pose_3d", "Pose3DNet"), ("deep/class", "actiontk_class", "ClassNet")],
)
def test_names_follow_from_the_folder(cli, name, package, backbone):
    cli("new-plugin", name)
    assert f"class {backbone}(" in Path(name, "src", package, "backbone.py").read_text()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "starts with a letter") for name in ["3d", "my plugin", "naïve", "a.b", "a--b"]),
        ("zoo", "already has the name 'actiontk_zoo'"),
        ("sv-gcn", "already has the name 'sv_gcn_demo'"),
        ("focal", "already has the name 'FocalLoss'"),
        ("taken", "not an empty folder"),
    ],
)
def test_a_refused_name_writes_nothing(cli, tmp_path, name, cause):
    Path("taken").mkdir()
    Path("taken/setup.cfg").write_text("mine")
    assert cause in cli.error("new-plugin", name)
    assert files_in(tmp_path) == {Path("taken/setup.cfg"): "mine"}


def test_doctor_on_a_sound_installation(cli):
    found = findings(cli, status=0)
    assert {found[name]["status"] for name in ("torch", "mmengine", "video", "cache", "plugin actiontk")} == {
        "ok"
    }
    assert found["torch"]["detail"] == torch.__version__
    assert os.environ["ACTIONTK_CACHE"] in found["cache"]["detail"]


def test_doctor_has_a_fix_for_each_problem(cli, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ACTIONTK_CACHE", str(tmp_path / "file"))
    monkeypatch.setattr(actiontk, "read_video", lambda path: np.zeros((3, 32, 32, 3)), raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    found = findings(cli, status=1)
    assert [found[name]["status"] for name in ("device", "video", "cache")] == [
        "warning",
        "problem",
        "problem",
    ]
    assert "CUDA" in found["device"]["cure"] and "ACTIONTK_CACHE" in found["cache"]["cure"]


@pytest.mark.parametrize(
    ("source", "cure"),
    [
        (
            "raise ImportError('no libGL.so.1')",
            "pip install --force-reinstall --no-deps opencv-python-headless",
        ),
        ("raise ModuleNotFoundError", "pip install opencv-python-headless"),
    ],
)
def test_doctor_stops_at_a_broken_library(cli, site, monkeypatch, source, cure):
    site.install("cv2", source)
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, cv2.__name__)
        printed = cli("doctor", status=1).stdout
    assert f"Fix: {cure}" in printed and "mmengine" not in printed
