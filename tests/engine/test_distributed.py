"""Several processes on the CPU, joined by gloo over loopback."""

import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch

import actiontk
from actiontk.engine.dist import Place
from actiontk.loading.samplers import SizeGroupedBatches
from tests.support.engine import (
    ENVIRONMENT,
    PATIENCE,
    PLAIN,
    POINTWISE,
    SAMPLE,
    TOYS,
    TWO_STREAMS,
    Command,
    assert_same_run,
    assert_same_scores,
    free_port,
    linux,
    toys,  # noqa: F401
    train,
    wait_until,
    weights,
    write_config,
)

pytestmark = linux
# Its last batches have two clips, so one of three processes goes without.
EXACT = PLAIN | TOYS | dict(model=POINTWISE, dataset=dict(type="StickFigures", train_clips=1, test_clips=2))
EXACT["train_dataloader"] = dict(batch_size=3)
RUN = ("--work-dir", "run", "--device", "cpu")
THREADS_AT_EXIT = """
import atexit, os, pathlib

@atexit.register
def list_threads():
    names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    pathlib.Path(f"threads-{os.getpid()}").write_text("".join(names))
"""


def job(ranks, *args, **environment):
    """Start a command's processes as torchrun would."""
    shared = dict(MASTER_ADDR="127.0.0.1", MASTER_PORT=free_port(), WORLD_SIZE=ranks) | environment
    return [Command(*args, RANK=rank, LOCAL_RANK=rank, **shared) for rank in range(ranks)]


def finish(commands, *statuses):
    try:
        return [command.finish(*statuses) for command in commands]
    finally:
        for command in commands:
            command.__exit__()


@pytest.fixture
def alone(toys):  # noqa: F811
    """The run of one process, which any number of them should reproduce."""
    train(EXACT, "alone")
    return Path("alone").absolute()


@pytest.mark.parametrize("seed", range(30))
def test_processes_divide_each_batch(seed):
    rng = random.Random(seed)
    shapes = [(rng.randrange(3),) for _ in range(rng.randint(1, 40))]
    ranks, size = rng.randint(1, 5), rng.randint(1, 9)
    whole = list(SizeGroupedBatches(shapes, size, seed))
    shares = [SizeGroupedBatches(shapes, size, seed, rank, ranks) for rank in range(ranks)]
    for step, (batch, *parts) in enumerate(zip(whole, *shares, strict=True)):
        assert len({shapes[index] for index, _ in batch}) == 1
        pull = np.zeros(len(shapes))  # Each clip's weight in the mean of the processes' losses.
        for share, part in zip(shares, parts, strict=True):
            pull[[index for index, _ in part]] += share.weights[step] / len(part) / ranks
        np.testing.assert_allclose(
            pull, np.bincount([i for i, _ in batch], minlength=len(shapes)) / len(batch)
        )
    assert sorted(index for batch in whole for index, _ in batch) == list(range(len(shapes)))
    tests = [SizeGroupedBatches(shapes, size, None, rank, ranks) for rank in range(ranks)]
    assert sorted(index for own in tests for batch in own for index, _ in batch) == list(range(len(shapes)))


def test_three_processes_take_the_steps_of_one(alone):
    first, *others = finish(job(3, "train", write_config(EXACT), *RUN, "--json"))
    assert_same_run("run", alone, 1e-6)
    assert json.loads(first.stdout)["result"]["clips"] == 16
    assert "on 3 x cpu" in first.stderr
    assert [other.stdout + other.stderr for other in others] == ["", ""]


def test_batch_statistics_are_those_of_one_process_by_default(toys):  # noqa: F811
    """Each process has an empty body, and in the last batches one process has no clip."""
    config = EXACT | dict(model=PLAIN["model"] | dict(cls_head=dict(type="AverageHead")))
    config["train_pipeline"] = config["test_pipeline"] = [*SAMPLE, dict(type="SecondBody")]
    config["custom_hooks"] = [dict(type="PreciseBNHook")]
    train(config, "alone")
    finish(job(3, "train", write_config(config), *RUN))
    assert_same_run("run", "alone", 1e-4)
    finish(
        job(
            2,
            "train",
            "config.py",
            "--work-dir",
            "apart",
            "--device",
            "cpu",
            "--cfg-options",
            "sync_bn=False",
        )
    )
    with pytest.raises(AssertionError):
        assert_same_run("apart", "alone", 1e-3)


def test_processes_take_a_batch_that_does_not_fit_in_parts(alone):
    config = EXACT | dict(model=POINTWISE | dict(backbone=dict(type="Hungry", clips=1)))
    assert "in 2 parts" in finish(job(2, "train", write_config(config), *RUN))[0].stderr
    assert_same_run("run", alone, 1e-6)


def test_accumulation_scaling_and_unused_weights_agree_with_one_process(toys):  # noqa: F811
    config = EXACT | dict(auto_scale_lr=dict(enable=True, base_batch_size=12), find_unused_parameters=True)
    config["optim_wrapper"] = config["optim_wrapper"] | dict(accumulative_counts=2)
    config["model"] = POINTWISE | dict(backbone=dict(type="Pointwise", spare=True))
    train(config, "alone", auto_scale_lr__enable=False, optim_wrapper__optimizer__lr=0.05)
    finish(job(2, "train", write_config(config), *RUN))
    forgotten = "--device", "cpu", "--cfg-options", "find_unused_parameters=False"
    assert "set find_unused_parameters=True" in finish(job(2, "train", "config.py", *forgotten), 1)[0].stderr
    assert_same_run("run", "alone", 1e-6)


def test_two_streams_of_several_sizes_resume_after_a_process_dies():
    config, cache = write_config(TWO_STREAMS | TOYS), Path("cache").absolute()
    finish(job(2, "train", config, "--work-dir", "reference", "--device", "cpu", ACTIONTK_CACHE=cache))
    assert len(list(cache.rglob("*.clip"))) == 2 * 48
    for _ in range(2):  # Once in each stream.
        first, _ = finish(job(2, "train", config, *RUN, "--resume", TOY_FAULT="die"), 1, -signal.SIGKILL)
        assert "Lost contact with another process" in first.stderr
        assert "--work-dir run --resume" in first.stderr
        if not Path("run/video").exists():
            finish(job(2, "train", config, *RUN, "--resume", "--stream", "skeleton"))
    first, _ = finish(job(2, "train", config, *RUN, "--resume"))
    assert "video  continuing after epoch 1" in first.stderr
    assert_same_run("run", "reference")


def test_a_run_resumes_on_another_number_of_processes(alone):
    config = write_config(EXACT)
    finish(job(2, "train", config, *RUN, TOY_FAULT="die"), 1, -signal.SIGKILL)
    assert "continuing after epoch 1" in finish(job(3, "train", config, *RUN, "--resume"))[0].stderr
    assert_same_run("run", alone, 1e-6)


def test_each_clip_is_scored_once_by_any_number_of_processes(tiny_run):
    finish(job(3, "test", tiny_run, *RUN, "--batch-size", 4))
    assert_same_scores("run/scores.npz", tiny_run / "scores.npz", 1e-5)


def test_a_process_may_have_no_clip_to_score():
    train()
    Path("few.py").write_text(
        "import dataclasses, actiontk\n"
        "@actiontk.DATASETS.register_module()\n"
        "class Few(actiontk.DATASETS.require('StickFigures')):\n"
        "    def splits(self, kinds):\n"
        "        splits = super().splits(kinds)\n"
        "        return dataclasses.replace(splits, test=splits.test[:1])\n"
    )
    options = "--device", "cpu", "--json", "--cfg-options", "dataset.type=Few"
    first, _ = finish(job(2, "--import", "few", "test", "run", *options))
    assert json.loads(first.stdout)["result"]["clips"] == 1


def test_processes_with_different_configs_are_refused():
    shared = dict(MASTER_ADDR="127.0.0.1", MASTER_PORT=free_port(), WORLD_SIZE=2, LOCAL_RANK=0)
    config = write_config(PLAIN)
    first, _ = finish([Command("train", config, *RUN, "--seed", n, RANK=n, **shared) for n in range(2)], 1)
    assert "different configs or different clips" in first.stderr
    assert not Path("run").exists()


def test_slurm_tasks_find_each_other(alone):
    scontrol = Path("bin/scontrol").absolute()
    scontrol.parent.mkdir()
    scontrol.write_text(
        '#!/bin/sh\n[ "$*" = "show hostnames node[1-2]" ] && printf "127.0.0.1\\n127.0.0.1\\n"\n'
    )
    scontrol.chmod(0o755)
    step = dict(
        SLURM_STEP_NUM_TASKS=2, SLURM_STEP_NODELIST="node[1-2]", SLURM_LOCALID=0, MASTER_PORT=free_port()
    )
    config, path = write_config(EXACT), f"{scontrol.parent}:{os.environ['PATH']}"
    first, _ = finish([Command("train", config, *RUN, SLURM_PROCID=n, PATH=path, **step) for n in range(2)])
    assert "on 2 x cpu" in first.stderr
    assert_same_run("run", alone, 1e-6)


def test_a_batch_script_without_srun_is_one_process():
    assert Place.given({"SLURM_NTASKS": "8", "SLURM_PROCID": "0", "SLURM_LOCALID": "0"}) == Place(0, 0, 1)


def test_torchrun_on_two_nodes(alone):
    config, port, launchers = write_config(EXACT), free_port(), []
    for node in range(2):
        Path(f"node{node}").mkdir()  # The nodes share neither a work directory nor a cache.
        Path(f"node{node}/threads.py").write_text(THREADS_AT_EXIT)
        where = f"--nnodes=2 --node-rank={node} --master-addr=127.0.0.1 --master-port={port}"
        command = [sys.executable, "-m", "torch.distributed.run", *where.split(), "--nproc-per-node=1"]
        launchers.append(
            subprocess.Popen(
                [*command, "-m", "actiontk", "--import", "threads", "train", config, *RUN, "--json"],
                cwd=f"node{node}",
                env=os.environ | ENVIRONMENT | {"ACTIONTK_CACHE": "cache"},
                stdout=subprocess.PIPE,
            )
        )
    try:
        output = b"".join(launcher.communicate(timeout=PATIENCE)[0] for launcher in launchers)
    finally:
        for launcher in launchers:
            launcher.terminate()
    assert [launcher.returncode for launcher in launchers] == [0, 0]
    assert json.loads(output)["result"]["clips"] == 16
    assert_same_run("node0/run", alone, 1e-6)
    assert not Path("node1/run").exists()
    left = [path.read_text() for path in Path().glob("node*/threads-*")]
    assert len(left) == 2
    assert "gloo" not in "".join(left), "A thread that outlives Python can abort the process."


def _forget_temporary_folder():
    tempfile.tempdir = None


def _fork_in_place_of_spawn():
    """Save each process the seconds of its imports, where a test is about how it ends."""
    fork = multiprocessing.get_context("fork")
    multiprocessing.get_context = lambda _=None: fork
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


def test_gpus_ends_when_a_process_dies_or_is_interrupted_and_then_resumes(alone):
    arguments = "train", write_config(EXACT), *RUN, "--gpus", 2, "--resume", "--json"
    error = Command(*arguments, setup=_fork_in_place_of_spawn, TOY_FAULT="die").finish(1).stderr
    assert error.partition("Error: ")[2].startswith(
        "Process 1 of the job was killed by SIGKILL.\nTo continue"
    )
    with Command(*arguments, setup=_fork_in_place_of_spawn, TOY_FAULT="wait") as command:
        wait_until(Path("waiting").exists)
        os.killpg(command.process.pid, signal.SIGINT)
        assert command.finish(130).stderr.count("Interrupted. To continue") == 1
    Path("a b").mkdir()
    command = Command(*arguments, setup=_forget_temporary_folder, TMPDIR=Path("a b").absolute()).finish()
    assert "on 2 x cpu" in command.stderr
    assert json.loads(command.stdout)["result"]["clips"] == 16
    assert_same_run("run", alone, 1e-6)


def test_gpus_returns_the_scores_in_python(tiny_run, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    actiontk.test(tiny_run, device="cpu", gpus=2).scores.save(Path("scores.npz"))
    assert_same_scores("scores.npz", tiny_run / "scores.npz", 1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_dataloader.batch_size": 2}, "3 processes cannot share a batch of 2"),
        ({"auto_scale_lr.enable": True}, "needs its base_batch_size"),
    ],
)
def test_what_cannot_be_divided_is_refused_before_any_process_starts(options, message):
    with pytest.raises(actiontk.ConfigError, match=message):
        actiontk.train(PLAIN, device="cpu", gpus=3, cfg_options=options)
    assert not Path("work_dirs").exists()


@pytest.mark.gpu
def test_synchronised_statistics_on_two_gpus_are_those_of_one():
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two CUDA devices")
    options = {
        "precision": "fp32",
        "model.cls_head.dropout": 0,
        "train_dataloader.batch_size": 8,
    }
    for gpus in (1, 2):
        actiontk.train(PLAIN, work_dir=str(gpus), gpus=gpus, epochs=1, cfg_options=options)
    torch.testing.assert_close(weights("2/skeleton"), weights("1/skeleton"), rtol=0, atol=1e-2)
