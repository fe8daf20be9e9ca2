"""Whatever stops a run, the message is plain, nothing saved is lost, and a resume gives the same result."""

import ctypes
import functools
import itertools
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
import torch

import actiontk
from actiontk.loading.workers import usable_cores
from actiontk.runs.checkpoint import Checkpoint
from tests.support.engine import (
    PLAIN,
    TOYS,
    TWO_STREAMS,
    Command,
    assert_same_run,
    files,
    linux,
    toys,  # noqa: F401
    train,
    wait_until,
    write_config,
)

pytestmark = linux
ON_CPU = ("--device", "cpu")
RESUME = "--work-dir run --resume"
WORKERS = ("--cfg-options", "train_dataloader.num_workers=2")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """Runs of both configs that nothing has stopped, and the seconds that the second took."""
    folder = tmp_path_factory.mktemp("undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, config in [("one", PLAIN | TOYS), ("two", TWO_STREAMS)]:
            path, began = write_config(config, f"{name}.py"), time.monotonic()
            Command("train", path, "--work-dir", name, *ON_CPU, ACTIONTK_CACHE=folder / "cache").finish()
    return folder, time.monotonic() - began


@pytest.fixture
def start(undisturbed):
    def start(*args, config="one.py", **options):
        return Command("train", undisturbed[0] / config, "--work-dir", "run", *ON_CPU, *args, **options)

    return start


@pytest.fixture
def resumes(start, undisturbed):
    """Check that the first epoch's checkpoint is intact, and that the run ends as if nothing had happened."""

    def resumes():
        assert Checkpoint.load(Path("run/skeleton/epoch_1.pth")).info["epoch"] == 1
        assert "continuing after epoch 1" in start("--resume").finish().stderr
        assert_same_run("run", undisturbed[0] / "one")

    return resumes


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


def _kill_after(seconds):
    timer = threading.Timer(seconds, _die)
    timer.daemon = True
    timer.start()


def _kill_in_write(suffix, count):
    """Die in the ``count``th write of such a file, with half of it on the disk."""

    def watch(event, args):
        nonlocal count
        if event == "os.rename" and str(args[1]).endswith(suffix) and (count := count - 1) == 0:
            os.truncate(args[0], os.path.getsize(args[0]) // 2)
            _die()

    sys.addaudithook(watch)


def _kill_between_streams():
    sys.addaudithook(lambda event, args: event == "os.mkdir" and str(args[0]).endswith("video") and _die())


@pytest.mark.parametrize("seed", range(int(os.environ.get("ACTIONTK_KILL_ROUNDS", 2))))
def test_a_run_killed_at_random_moments_ends_like_one_left_alone(start, undisturbed, seed):
    rng, (reference, seconds) = random.Random(seed), undisturbed
    options = dict(config="two.py", ACTIONTK_CACHE=Path("cache").absolute())
    for kill in [
        functools.partial(_kill_in_write, ".clip", rng.randint(1, 90)),
        functools.partial(_kill_in_write, rng.choice([".pth", "history.json"]), rng.randint(1, 3)),
        _kill_between_streams,
        functools.partial(
            _kill_in_write, *rng.choice([(".pth", 2), (".pth", 3), ("best.pth", 1), (".npz", 1)])
        ),
    ]:
        start("--resume", *WORKERS[: 2 * (seed % 2)], setup=kill, **options).finish(-signal.SIGKILL)
    skeleton = files("run/skeleton")
    start("--resume", setup=functools.partial(_kill_after, rng.uniform(0, seconds)), **options).finish(
        0, -signal.SIGKILL
    )
    start("--resume", **options).finish()
    assert_same_run("run", reference / "two")
    assert files("run/skeleton") == skeleton
    assert not list(Path("run").rglob("*.partial"))


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.killpg, signal.SIGTERM)]
)
def test_ctrl_c_and_sigterm_leave_no_workers_and_say_how_to_resume(start, resumes, send, number):
    with start(*WORKERS, TOY_FAULT="wait") as command:
        wait_until(Path("waiting").exists)
        assert len(command.members()) == 3
        send(command.process.pid, number)
        assert f"Interrupted. To continue, repeat the command with {RESUME}" in command.finish(130).stderr
    resumes()


@pytest.mark.parametrize(
    ("fault", "message", "advises"),
    [
        ("disk", "File too large", True),
        ("worker", "A loader worker died", True),
        ("worker in a callback", "A loader worker died", True),
        ("memory", "Out of memory. Start again with a smaller --batch-size.", False),
        ("nan", "Training diverged: the loss of skeleton is nan in epoch 2", False),
    ],
)
def test_a_fault_in_training_is_named_and_keeps_the_checkpoint(start, resumes, fault, message, advises):
    command = start(*WORKERS, "train_dataloader.prefetch_factor=1", TOY_FAULT=fault).finish(1)
    error = command.stderr.partition("Error: ")[2]
    assert message in error
    assert (RESUME in error) == advises
    assert len(error.splitlines()) <= 2
    assert not list(Path("run").rglob("*.partial"))
    resumes()


def _in_a_worker(action):
    """Act when a worker that fills the cache has written a few clips."""
    command, count = os.getpid(), itertools.count()
    sys.addaudithook(
        lambda event, _: (
            event == "os.rename" and os.getpid() != command and next(count) == 5 and action(command)
        )
    )


def _kill_worker(command):
    _die()


def _kill_command(command):
    os.kill(command, signal.SIGKILL)


def _press_ctrl_c(command):
    if multiprocessing.current_process().name.endswith("1"):  # Once, though each worker gets here.
        os.killpg(command, signal.SIGINT)


@pytest.mark.skipif(usable_cores() < 2, reason="one core fills the cache without workers")
@pytest.mark.parametrize(
    ("action", "status", "message"),
    [
        (_kill_worker, 1, "A loader worker died"),
        (_kill_command, -9, ""),
        (_press_ctrl_c, 130, "Interrupted."),
    ],
)
def test_a_parallel_cache_fill_can_be_stopped_and_finished(undisturbed, action, status, message):
    check = "check", undisturbed[0] / "one.py", "--cfg-options", "dataset.train_clips=20"
    stopped = Command(*check, setup=functools.partial(_in_a_worker, action), ACTIONTK_CACHE="cache").finish(
        status
    )
    assert message in stopped.stderr
    assert 16 < len(list(Path("cache").rglob("*.clip"))) < 160
    assert Command(*check, ACTIONTK_CACHE="cache").finish().stdout.endswith("No problems.\n")
    assert len(list(Path("cache").rglob("*.clip"))) == 176


def test_a_full_disk_in_a_checkpoint_write_keeps_the_one_before(monkeypatch):
    def sync(descriptor):
        if Path("run/skeleton/history.json").exists():
            raise OSError(28, os.strerror(28))

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(actiontk.RunError, match=r"Cannot write .*epoch_2.pth: No space left on device"):
        train()
    assert [path.name for path in files("run")] == ["epoch_1.pth"]
    assert Checkpoint.load(Path("run/skeleton/epoch_1.pth")).info["epoch"] == 1


def _obey_permissions():
    """Give up root's right to write anywhere, if this process has it."""
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, none) == 0


def test_a_read_only_folder_is_named_before_any_clip_is_read(start):
    Path("run").mkdir(0o555)
    error = start(setup=_obey_permissions).finish(1).stderr
    assert error == "Error: Cannot write to run: run is read-only. Choose another --work-dir.\n"


def test_a_read_only_cache_is_named_with_the_cure(start):
    Path("cache").mkdir(0o555)
    error = start(setup=_obey_permissions, ACTIONTK_CACHE="cache").finish(1).stderr
    assert "Permission denied. Set ACTIONTK_CACHE to another folder" in error
    assert not Path("run").exists()


def test_a_second_run_is_kept_out_of_a_work_directory(start, resumes):
    with start(*WORKERS, TOY_FAULT="wait") as first:
        wait_until(Path("waiting").exists)
        saved = files("run")
        assert "run is not empty" in start().finish(1).stderr
        assert "Another run is using run" in start("--resume").finish(1).stderr
        assert files("run") == saved
        first.process.kill()
        first.finish(-signal.SIGKILL)
    resumes()


def test_a_truncated_checkpoint_is_named_and_left_alone(toys, monkeypatch):  # noqa: F811
    config = PLAIN | TOYS | {"default_hooks": {"checkpoint": {"max_keep_ckpts": 2}}}
    train(config, "reference")
    train(config)
    last = Path("run/skeleton/epoch_3.pth")
    last.write_bytes(last.read_bytes()[:-100])
    with pytest.raises(actiontk.DataError, match=r"epoch_3.pth is not a checkpoint, or is truncated"):
        actiontk.test("run")
    Path("run/skeleton/scores.npz").unlink()
    saved = files("run")
    with pytest.raises(actiontk.DataError, match=r"move it away to continue from epoch_2.pth"):
        train(config, resume=True)
    assert files("run") == saved
    last.unlink()
    train(config, resume=True)
    assert_same_run("run", "reference")


class _Payload:
    def __reduce__(self):
        return Path.touch, (Path("ran").absolute(),)


def test_a_checkpoint_that_carries_code_is_refused_everywhere():
    train()
    last = Path("run/skeleton/epoch_3.pth")
    torch.save(torch.load(last, weights_only=True) | {"extra": _Payload()}, last)
    uses = [lambda: actiontk.test("run"), lambda: train(work_dir="tuned", load_from="run")]
    for use in [*uses, lambda: Path("run/skeleton/scores.npz").unlink() or train(resume=True)]:
        with pytest.raises(actiontk.DataError, match="loading them could run code"):
            use()
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "change",
    [
        {"custom_imports": {"imports": "trap"}},
        {"model": {"backbone": {"type": "trap.Backbone"}, "cls_head": {"type": "AverageHead"}}},
        {"custom_hooks": [{"type": "trap.Hook"}], "visualizer": {"type": "trap.Visualizer"}},
        {"default_hooks": {"logger": {"type": "trap.Hook"}}, "compile": {"backend": "trap.backend"}},
    ],
)
def test_the_config_in_a_checkpoint_is_only_data(tiny_run, change, monkeypatch):
    Path("trap.py").write_text("open('ran', 'w').close()")
    monkeypatch.syspath_prepend(Path.cwd())
    content = torch.load(tiny_run / "skeleton/epoch_2.pth", weights_only=True)
    content["meta"]["config"] |= change
    torch.save(content, "changed.pth")
    if change.keys() & {"custom_imports", "model"}:
        with pytest.raises(actiontk.PluginError, match="trap"):
            actiontk.test("changed.pth")
    else:
        assert actiontk.test("changed.pth").metrics["result"]["clips"] == 16
    assert not Path("ran").exists()


def test_a_runs_config_file_is_only_data():
    train()
    with Path("run/config.py").open("a") as file:
        file.write("seed = open('ran', 'w')\n")
    with pytest.raises(actiontk.DataError, match="not as actiontk wrote it"):
        actiontk.test("run")
    assert not Path("ran").exists()


def test_spawned_workers_give_the_same_run(start, undisturbed):
    spawn = "env_cfg.mp_cfg.mp_start_method=spawn", "train_dataloader.num_workers=1"
    with start("--cfg-options", *spawn, "test_dataloader.num_workers=0") as command:
        commands = lambda: [Path("/proc", pid, "cmdline").read_text() for pid in command.members()]  # noqa: E731
        wait_until(lambda: any("spawn_main" in text for text in commands()))
        command.finish()
    assert_same_run("run", undisturbed[0] / "one")
