import socket
from pathlib import Path

import huggingface_hub
import pytest

import actiontk
from actiontk_zoo import hub

REPOSITORY = "timm/resnet18.a1_in1k"


def write(path):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True)
    path.write_bytes(b"weights")
    return path


@pytest.fixture(autouse=True)
def offline_with_an_empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.delenv("ACTIONTK_MODELS", raising=False)


@pytest.mark.parametrize("folder", [REPOSITORY, "resnet18.a1_in1k"])
def test_the_models_folder_comes_before_the_pinned_commit_in_the_cache(folder, monkeypatch, tmp_path):
    snapshots = tmp_path / "hub/models--timm--resnet18.a1_in1k/snapshots"
    write(snapshots / ("0" * 40) / "model.safetensors")
    write(snapshots.parent / "refs/main").write_text("0" * 40)
    with pytest.raises(actiontk.DataError, match="ACTIONTK_MODELS=FOLDER"):
        hub.model_file(REPOSITORY)
    pinned = write(snapshots / hub.REVISIONS[REPOSITORY] / "model.safetensors")
    assert hub.model_file(REPOSITORY) == pinned
    own = write(tmp_path / "models" / folder / "model.safetensors")
    monkeypatch.setenv("ACTIONTK_MODELS", str(tmp_path / "models"))
    assert hub.model_file(REPOSITORY) == own


def test_a_folder_without_the_file_is_not_looked_for_on_the_hub():
    folder = write("mine/config.json").parent
    with pytest.raises(actiontk.DataError, match=r"mine has no model\.safetensors"):
        hub.model_file(str(folder))


def test_a_silent_hub_is_given_up(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr(hub, "ANSWER_SECONDS", 0.1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/model"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *args, **options: address)
        with pytest.raises(actiontk.DataError, match="Timeout"):
            hub.model_file(REPOSITORY)
