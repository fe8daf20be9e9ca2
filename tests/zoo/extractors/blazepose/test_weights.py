import functools
import hashlib
import socket
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import actiontk
from actiontk_zoo.extractors.blazepose import weights
from actiontk_zoo.extractors.blazepose.extractor import BlazePose

NAMES = [asset.name for asset in weights.ASSETS]


def write_models(folder):
    Path(folder).mkdir(parents=True)
    for name in NAMES:
        Path(folder, name).write_text(name)
    return [Path(folder, name).absolute() for name in NAMES]


def point_at(port, monkeypatch):
    digests = {name: hashlib.sha256(name.encode()).hexdigest() for name in NAMES}
    assets = [
        weights.Asset(name, f"http://127.0.0.1:{port}/{name}?generation=1", digests[name]) for name in NAMES
    ]
    monkeypatch.setattr(weights, "ASSETS", assets)


@pytest.fixture(autouse=True)
def served(monkeypatch, tmp_path):
    """The files of a local server, which stands in for the real one."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        point_at(server.server_port, monkeypatch)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("ACTIONTK_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("ACTIONTK_MODELS", raising=False)
        monkeypatch.delenv("HF_HUB_OFFLINE")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield write_models("served")
        server.shutdown()


def test_files_are_downloaded_once_and_again_if_damaged(served):
    first, second = BlazePose().weights()
    served[0].unlink()
    second.write_text("damaged")
    assert [path.read_text() for path in BlazePose().weights()] == NAMES
    assert first.parent == Path("cache/models").absolute()


def test_a_file_with_another_hash_is_not_kept(served):
    served[0].write_text("a login page")
    with pytest.raises(actiontk.DataError, match="sent another file as pose_detection"):
        BlazePose().weights()
    assert not list(Path("cache/models").iterdir())


@pytest.mark.parametrize("folder", ["models", "models/blazepose"])
def test_the_models_folder_comes_first_and_is_checked(folder, monkeypatch, tmp_path):
    own = write_models(folder)
    monkeypatch.setenv("ACTIONTK_MODELS", str(tmp_path / "models"))
    assert BlazePose().weights() == own
    own[1].write_text("the lite model")
    with pytest.raises(actiontk.DataError, match=r"pose_landmark_full\.tflite is .* another version"):
        BlazePose().weights()


def test_offline_the_error_says_what_to_fetch(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(actiontk.DataError, match="ACTIONTK_MODELS=FOLDER") as caught:
        BlazePose().weights()
    assert all(asset.url in str(caught.value) for asset in weights.ASSETS)


def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(weights, "TIMEOUT", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        point_at(silent.getsockname()[1], monkeypatch)
        with pytest.raises(actiontk.DataError, match="Timeout"):
            BlazePose().weights()


def test_without_litert_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    with pytest.raises(actiontk.PluginError, match="pip install ai-edge-litert"):
        BlazePose().load("cpu")
