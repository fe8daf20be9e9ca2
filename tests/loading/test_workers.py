"""Workers are sized from the cores and the shared memory that a container really has."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from actiontk.loading import workers
from tests.support.engine import PLAIN, linux, training_data

pytestmark = linux


@pytest.fixture
def large_machine(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(workers, "_CGROUPS", Path("cgroup"))
    monkeypatch.setattr(workers, "_OWN_CGROUP", Path("own"))
    Path("own").write_text("0::/pod/job\n")


@pytest.mark.parametrize(
    "files, cores",
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "250000 100000"}, 3),
        ({"pod/cpu.max": "400000 100000", "pod/job/cpu.max": "max 100000"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_a_cpu_quota_limits_the_cores(large_machine, files, cores):
    for name, text in files.items():
        Path("cgroup", name).parent.mkdir(parents=True, exist_ok=True)
        Path("cgroup", name).write_text(text + "\n")
    assert workers.usable_cores() == cores


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_the_workers_batches_fit_in_shared_memory(large_machine, monkeypatch):
    data, options = training_data(PLAIN), {"batch_size": 2}
    batch_bytes = next(iter(data.loader(options, torch.device("cpu"), 0))).inputs.nbytes
    for batches, expected in [(0.8, 0), (4, 1), (9, 3), (1000, 8)]:
        free = SimpleNamespace(free=int(batches * batch_bytes))
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: free)
        assert data.loader(options, torch.device("cuda"), 0).num_workers == expected


def test_workers_do_not_run_the_users_script_again():
    config = PLAIN | {"train_dataloader": {"batch_size": 8, "num_workers": 1}}
    Path("script.py").write_text(f"import actiontk\nprint('start')\nactiontk.train({config}, epochs=1)")
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "start\n"), done.stderr
