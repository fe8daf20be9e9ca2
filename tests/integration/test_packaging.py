"""The wheel, and an install from git, used outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.helpers import TINY, as_arguments

ROOT = Path(__file__).parents[2]
PACKAGES = {
    "toolkit/actiontk": "actiontk",
    "plugins/example": "actiontk/authoring/example",
    "plugins/actiontk_zoo": "actiontk_zoo",
    "configs": "actiontk_configs",
}


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """A git repository of the files that a commit of the working tree would hold."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path / "repository"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


def test_a_wheel_built_from_git_is_complete_and_trains(repository, tmp_path):
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", "dist", f"git+{repository.as_uri()}")
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    sources = {
        f"{package}/{path.relative_to(repository / folder).as_posix()}"
        for folder, package in PACKAGES.items()
        for path in (repository / folder).rglob("*")
        if path.is_file()
    }
    assert sources - set(zipfile.ZipFile(wheel).namelist()) == set()

    run(*pip, "install", "--no-deps", "--no-compile", "--target", "site", wheel)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    config = json.loads(run("site/bin/actiontk", "info", "sv_gcn_demo", "--json", env=environment))
    assert Path(config["file"]).is_relative_to(tmp_path / "site")
    train = ["site/bin/actiontk", "train", "sv_gcn_demo", "--epochs", 1, "--json", *as_arguments(TINY)]
    assert json.loads(run(*train, env=environment))["result"]["clips"] == 16
    run("site/bin/actiontk", "new-plugin", "gait", env=environment)
    assert "class GaitNet" in Path("gait/src/actiontk_gait/backbone.py").read_text()


def test_every_config_is_an_entry_point(cli):
    listed = {row["name"] for row in cli.json("list", "configs") if row["distribution"] == "actiontk"}
    assert listed == {path.stem for path in (ROOT / "configs").glob("[a-z]*.py")}
