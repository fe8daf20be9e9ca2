import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[4]


@pytest.fixture
def models(monkeypatch):
    """The folder of the real weights."""
    if not os.environ.get("ACTIONTK_MODELS"):
        pytest.skip("set ACTIONTK_MODELS to the folder of BlazePose's weights")
    folder = ROOT / os.environ["ACTIONTK_MODELS"]
    monkeypatch.setenv("ACTIONTK_MODELS", str(folder))
    return folder
