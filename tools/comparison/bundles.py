"""Our side's tasks that use a bundle. Its model has trained for one epoch on the synthetic clips."""

import os
import subprocess
import sys
from pathlib import Path

import actiontk
from comparison.configs import config_of
from comparison.serving import Work, listing, skeleton_batches, video_batch


def exported(model: str, data: str, form: str) -> Path:
    """Return a model's ``run``, or its ``fp32`` or ``int8`` bundle. Each is made once."""
    os.environ["ACTIONTK_CACHE"] = f"{data}/.cache"
    run, wanted = (Path(f"{data}-{name}") for name in ("run", form))
    if not run.exists():
        actiontk.train(config_of(model, data, batch=2), work_dir=run, epochs=1, device="cpu")
    if not wanted.exists():
        actiontk.export(run, wanted, int8=form == "int8")
    return wanted


def onnx_inference(model: str, data: str, form: str) -> Work:
    """Run a bundle's network on one clip at a time."""
    (stream,) = actiontk.load(exported(model, data, form)).streams.values()
    clips = [video_batch(1)] if model == "SlowFast" else skeleton_batches(1)
    return lambda: [stream.network(clip.numpy()) for clip in clips]


def predict_command(model: str, data: str, form: str) -> Work:
    """Label one skeleton file, from the command's start to its exit."""
    command = [sys.executable, "-m", "actiontk", "predict", str(exported(model, data, form))]
    return lambda: subprocess.run([*command, listing(data, ".skeleton")[0]], check=True, capture_output=True)
