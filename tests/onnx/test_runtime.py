import os
import subprocess
import sys

import pytest


def test_onnx_runtime_makes_no_identifier_for_usage_reports(tmp_path):
    """Left to itself, it saves one under the home folder as it is imported."""
    pytest.importorskip("onnxruntime")
    (home := tmp_path / "home").mkdir()
    code = "import actiontk, os, onnxruntime; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    environment = {"HOME": str(home), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "1"
    assert list(home.iterdir()) == []
