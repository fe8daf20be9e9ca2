"""What goes wrong on GPUs, on the CPU or with the errors injected."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import actiontk
from actiontk.apis.benchmark import meters
from actiontk.data.input_spec import InputSpec
from actiontk.engine.dist import Place
from actiontk.errors import LostContactError
from actiontk.faults import diagnose
from actiontk.models.build import blank_batch, build_recognizer
from actiontk.models.device import precision_on
from actiontk.runs.checkpoint import Checkpoint
from actiontk_zoo.datasets.stick_figures import LAYOUT
from tests.support.engine import (
    PLAIN,
    POINTWISE,
    TOYS,
    assert_same_run,
    files,
    interrupted,
    toys,  # noqa: F401
    train,
)

pytestmark = pytest.mark.usefixtures("toys")
SIMPLE = PLAIN | TOYS | dict(model=POINTWISE)
CLIPPED = dict(optim_wrapper__clip_grad__max_norm=0.1, optim_wrapper__accumulative_counts=2)


@pytest.mark.parametrize("clips, parts", [(3, 2), (1, 5)])
def test_a_batch_that_does_not_fit_is_taken_in_parts_to_the_same_result(clips, parts, capsys):
    options = dict(batch_augments=[dict(type="Mixup")], **CLIPPED)
    train(SIMPLE, "whole", **options)
    train(SIMPLE, model__backbone=dict(type="Hungry", clips=clips), **options)
    assert f"takes it in {parts} parts" in capsys.readouterr().err
    assert_same_run("run", "whole", 1e-6)


def test_a_second_stream_that_cannot_fit_is_found_before_the_first_trains():
    stream = {key: value for key, value in SIMPLE.items() if key != "dataset"}
    config = dict(dataset=PLAIN["dataset"], streams=dict(a=stream, b=stream), fusion=dict(type="SoftmaxSum"))
    with pytest.raises(actiontk.RunError, match="Out of memory: b cannot train on even one clip"):
        train(config, streams__b__model__backbone=dict(type="Hungry", clips=0))
    assert not files(".")


def test_fp16_scales_the_loss_follows_fp32_and_resumes_exactly():
    train(SIMPLE, "full", **CLIPPED)
    train(SIMPLE, "half", precision="fp16", **CLIPPED)
    assert_same_run("half", "full", 5e-3)
    with pytest.raises(AssertionError):
        assert_same_run("half", "full")
    interrupted(SIMPLE, precision="fp16", **CLIPPED)
    train(SIMPLE, precision="fp16", resume=True, **CLIPPED)
    assert_same_run("run", "half")
    scaler = Checkpoint.load(Path("run/skeleton/epoch_3.pth")).content["optimizer"]["loss_scaler"]
    assert scaler["scale"] > 1
    assert scaler["_growth_tracker"] == 9, "Three updates an epoch, counted across the resume."


@pytest.mark.parametrize("capability, expected", [((8, 0), "bf16"), ((7, 5), "fp16/fp32"), ((6, 1), "fp32")])
def test_the_default_precision_follows_the_card(capability, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: capability >= (8, 0))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert str(precision_on(torch.device("cuda"), "auto", actiontk.Backbone)) == expected


def test_a_gpu_with_too_old_a_driver_does_not_fall_to_the_cpu(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(actiontk.RunError, match=r"a driver for CUDA 13.0.*pytorch.org.*--device cpu"):
        actiontk.train(PLAIN)


def test_a_gpu_without_kernels_is_refused_before_any_clip_is_read(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nCUDA ...")

    monkeypatch.setenv("ACTIONTK_CACHE", "cache")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.raises(actiontk.RunError, match=r"cannot run on cuda: CUDA error: no kernel .*pytorch.org"):
        actiontk.train(PLAIN)
    assert not Path("cache").exists()


def test_pretrained_weights_are_fetched_before_any_clip_is_cached(monkeypatch):
    monkeypatch.setenv("ACTIONTK_CACHE", "cache")
    with pytest.raises(actiontk.DataError, match="cannot be downloaded"):
        train(SIMPLE, model__backbone__pretrained="offline")
    assert not list(Path().rglob("*.clip"))


def test_an_nccl_error_shows_its_cause_and_blames_no_other_process():
    error = torch.distributed.DistBackendError(
        "NCCL error in: NCCLUtils.cpp:94, unhandled system error, NCCL version 2.27\n"
        "ncclSystemError: System call failed.\nLast error:\nError while creating shared memory segment\n"
    )
    known = diagnose(error)
    assert "Error while creating shared memory segment" in str(known)
    assert not isinstance(known, LostContactError)
    assert diagnose(RuntimeError("The download failed: connection reset by peer")) is None
    assert isinstance(diagnose(RuntimeError("[gloo/pair.cc:1] Connection closed by peer")), LostContactError)


def test_the_shell_of_srun_pty_is_one_process():
    step = dict(SLURM_PROCID="0", SLURM_LOCALID="0", SLURM_STEP_NUM_TASKS="4", SLURM_PTY_PORT="1")
    assert Place.given(step).ranks == 1
    assert Place.given(step | dict(SLURM_TASK_PID=str(os.getpid()))).ranks == 4
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as script:  # A step started from that shell.
        expected = 4 if sys.platform == "linux" else 1
        assert Place.given(step | dict(SLURM_TASK_PID=str(script.pid))).ranks == expected


def test_a_half_written_cache_of_yapf_is_waited_for():
    Path("yapf.py").write_text(
        "import os\nif not os.path.exists('written'):\n    os.mkdir('written')\n    raise EOFError\n"
    )
    script = "import sys, actiontk.engine; print(sys.modules['yapf'].__file__)"
    assert str(Path.cwd()) in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_the_estimate_of_gpu_memory_follows_a_real_step():
    spec = InputSpec((1, 32, 13, 3), "float32", LAYOUT)
    config = PLAIN | dict(model=PLAIN["model"] | dict(backbone=dict(type="STGCN", width=32, depths=(2,))))
    model = build_recognizer(config["model"], spec, 8)
    real = meters.peak_bytes(lambda: model(blank_batch(spec, 16)).sum().backward(), torch.device("cpu"))
    estimate = meters.gpu_bytes(config, spec, 8, 16)
    assert estimate == pytest.approx(real, rel=0.1)
    assert meters.gpu_bytes(config, spec, 8, 16_000_000) == pytest.approx(1e6 * real, rel=0.1)
    assert meters.gpu_bytes(config | dict(precision="auto"), spec, 8, 16) < 0.8 * estimate
