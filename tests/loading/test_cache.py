"""The clip cache: never stale, safe to share, to kill and to clear, and invisible in the results."""

import importlib
import multiprocessing
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import actiontk
from actiontk.data.pipeline import Pipeline
from actiontk.loading import cache_key as cache_keys
from actiontk.loading.cache import ClipCache
from actiontk.loading.cache_fill import fill
from tests.support.engine import TWO_STREAMS, assert_same_run, linux, train
from tests.support.helpers import numbered_frames, write_video

LAYOUT = actiontk.Layout("point", ("only",), (), 0)


@dataclass(frozen=True)
class Numbers(actiontk.FileSource):
    """A frame for each number in a file. Each read is noted in ``reads``."""

    clip_type: ClassVar = actiontk.Skeleton

    def read(self):
        with open("reads", "a") as log:
            log.write(f"{self.path}\n")
        return actiontk.Skeleton(
            np.array(self.path.read_text().split(), np.float32).reshape(-1, 1, 1, 1), LAYOUT
        )


class Add(actiontk.Transform):
    fixed = True

    def __init__(self, amounts):
        self.amounts = np.asarray(amounts, float)

    def __call__(self, clip, rng):
        return clip.with_joints(clip.joints + self.amounts.sum())


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("ACTIONTK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/clips"


def sources(count):
    Path("data").mkdir()
    for number in range(count):
        Path(f"data/{number}").write_text(f"{number} 1")
    return [Numbers(Path(f"data/{number}").absolute()) for number in range(count)]


def firsts(files, *steps):
    """Fill the cache as a new run would, and return each clip's first number."""
    clips = ClipCache(files, Pipeline(steps))
    infos, problems = fill(clips, "clips")
    assert [info.frame_shape for info in infos.values()] == [(1, 1, 1)] * len(files) and not problems
    return [clips[index].joints[0].item() for index in range(len(clips))]


def reads():
    return len(Path("reads").read_text().splitlines())


def test_each_clip_is_read_once_and_nothing_is_written_beside_it(cache, capsys):
    files = sources(60)
    assert firsts(files) == firsts(files) == list(range(60))
    assert reads() == len(os.listdir("data")) == 60
    assert capsys.readouterr().err.count(f"Caching 60 clips in {cache} (about") == 1


def test_a_changed_file_is_read_again_even_with_its_old_size_and_date():
    (file,) = files = sources(1)
    assert firsts(files) == [0]
    before = file.path.stat()
    while file.path.stat().st_ctime_ns == before.st_ctime_ns:  # Until the file system's clock ticks.
        file.path.write_text("7 1")
        os.utime(file.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert firsts(files) == [7]
    file.path.unlink()
    assert "cannot be read" in fill(ClipCache(files, Pipeline([])), "clips")[1][0]


def test_every_setting_counts_even_deep_in_an_array():
    files, amounts = sources(1), np.zeros(5000)
    assert firsts(files, Add(amounts)) == [0]
    amounts[2500] = 3
    assert firsts(files, Add(amounts)) == [3]
    assert firsts(files, Add(amounts), Add(amounts)) == [6]


def test_editing_code_that_a_transform_imports_renews_its_entries(monkeypatch):
    files = sources(1)
    Path("edited").mkdir()
    Path("edited/step.py").write_text(
        "import actiontk\nfrom .amount import AMOUNT\n"
        "class Step(actiontk.Transform):\n"
        "    fixed = True\n"
        "    def __call__(self, clip, rng): return clip.with_joints(clip.joints + AMOUNT)\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    for amount in (1, 22, 1):
        Path("edited/amount.py").write_text(f"AMOUNT = {amount}")
        assert firsts(files, importlib.import_module("edited.step").Step()) == [amount]
        for name in ("edited", "edited.step", "edited.amount"):  # As in a new process.
            del sys.modules[name]
        cache_keys._code.cache_clear()
    assert reads() == 2


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda data: data[:-1], lambda data: data[9:], lambda data: bytes(len(data))]
)
def test_an_entry_that_a_power_cut_damaged_is_made_again(cache, damage):
    files = sources(2)
    firsts(files)
    for entry in cache.rglob("*.clip"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert firsts(files) == [0, 1]


def test_a_long_video_comes_back_frame_for_frame(cache):
    frames = numbered_frames(55, 128, 128) + np.random.default_rng(0).integers(
        0, 32, (55, 128, 128, 3), np.uint8
    )
    source = actiontk.VideoFile(write_video(Path("noise.avi"), frames))
    clips = ClipCache([source], Pipeline([]))
    made, cached = clips[0].to_array(), clips[0].to_array()
    assert next(cache.rglob("*.clip")).stat().st_size > 2**18  # So it is mapped, not read.
    np.testing.assert_array_equal(cached, made)
    np.testing.assert_allclose(cached.mean((1, 2, 3)), frames.mean((1, 2, 3)), atol=3)


def _fill_together(barrier, files):
    barrier.wait()
    assert firsts(files) == list(range(len(files)))


@linux
def test_processes_share_the_cache_while_it_is_filled_and_cleared(cache, cli):
    files, context = sources(200), multiprocessing.get_context("fork")
    for clearing in (False, True):
        barrier = context.Barrier(4)
        processes = [context.Process(target=_fill_together, args=(barrier, files)) for _ in range(3)]
        for process in processes:
            process.start()
        barrier.wait()
        while any(process.is_alive() for process in processes) and clearing:
            cli("cache", "--clear")
        for process in processes:
            process.join()
        assert [process.exitcode for process in processes] == [0, 0, 0]
        if not clearing:
            assert cli.json("cache", "--clear")["clips"] == 200
            assert reads() < 400  # They divide the work.


def test_too_little_space_is_refused_before_the_disk_fills(cache, monkeypatch):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(actiontk.RunError, match=r"The clip cache needs about .* Set ACTIONTK_CACHE"):
        firsts(sources(100))
    assert len(list(cache.rglob("*.clip"))) == 16


def test_cold_warm_and_uncached_runs_are_the_same(monkeypatch, cli):
    for name in ("cold", "warm"):
        train(TWO_STREAMS, name, epochs=1)
    monkeypatch.setenv("ACTIONTK_CACHE", "off")
    train(TWO_STREAMS, "uncached", epochs=1)
    assert_same_run("warm", "cold")
    assert_same_run("uncached", "cold")
    assert cli.json("cache")["folder"] is None
    assert not Path("off").exists()


def test_clearing_deletes_our_entries_and_nothing_else(cache, cli):
    firsts(sources(3))
    size = sum(entry.stat().st_size for entry in cache.rglob("*.clip"))
    assert cli.json("cache") == {"folder": str(cache), "clips": 3, "bytes": size, "cleared": False}
    entry, outside = f"{'a' * 30}.clip", Path("outside").absolute()
    names = ["../mine.txt", entry, "ab/mine.clip", f"ab/{'a' * 30}", f"ab/deeper/{entry}", f"zz/{entry}"]
    others = [outside / entry, *(cache / name for name in names)]
    for file in [*others, cache / f"ab/.{'b' * 32}.partial"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    free = next(shelf for shelf in (cache / f"{n:02}" for n in range(9)) if not shelf.exists())
    free.symlink_to(outside)
    (cache / "ab" / entry).symlink_to(outside / entry)
    assert "Deleted 3 clips" in cli("cache", "--clear").stdout
    assert all(file.read_text() == "mine" for file in [*others, cache / "ab" / entry])
    assert cli.json("cache")["bytes"] == 0


def test_the_cache_command_is_light():
    script = (
        "import sys; from actiontk.cli import main\n"
        "main(['cache'], standalone_mode=False); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("(0.0 MB).\nFalse\n")
