import json
import os
import signal
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner

import actiontk
from actiontk.cli import main
from actiontk.console import show_messages
from tests.support.blobs import BlobPose, train_blobs
from tests.support.helpers import TINY


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gpu") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="needs a CUDA device"))


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ACTIONTK_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")  # No test downloads weights.
        yield


@pytest.fixture(scope="session", autouse=True)
def _interruptible():
    """A shell's background job ignores Ctrl-C, and the tests that send one would wait for ever."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _messages_on_stderr():
    with show_messages(always=True):
        yield


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("ACTIONTK_TEST_DATA")):
        pytest.skip("set ACTIONTK_TEST_DATA to the folder of real data")
    return Path(__file__).parents[1] / folder


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A finished two-stream run of the demo's models, barely trained. Do not change it."""
    folder = tmp_path_factory.mktemp("tiny") / "run"
    actiontk.train("sv_gcn_demo", work_dir=folder, epochs=2, device="cpu", cfg_options=TINY)
    return folder


@pytest.fixture(scope="session")
def _blob_run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(actiontk.EXTRACTORS.module_dict, "BlobPose", BlobPose)
        return train_blobs(tmp_path_factory.mktemp("blobs"))


@pytest.fixture
def blob_run(_blob_run, monkeypatch):
    """A finished run on recordings, with an extractor and a stream for each task. Do not change it."""
    monkeypatch.setitem(actiontk.EXTRACTORS.module_dict, "BlobPose", BlobPose)
    return _blob_run


@pytest.fixture
def cli():
    """Run a command in this process. ``cli.json`` returns its JSON, and ``cli.error`` its message."""

    class Cli:
        def __call__(self, *args, status=0):
            result = CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)
            assert result.exit_code == status, result.output
            return result

        def json(self, *args):
            return json.loads(self(*args, "--json").stdout)

        def error(self, *args):
            result = self(*args, status=1)
            assert result.stdout == ""
            return result.stderr[result.stderr.index("Error: ") :]

    return Cli()
