"""The clip cache: never stale, safe to share, to kill and to clear, and invisible in the results."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import actiontk
from actiontk.data.pipeline import Pipeline
from actiontk.loading import cache_fill
from actiontk.loading.cache import ClipCache
from actiontk.loading.cache_fill import fill
from actiontk.loading.cache_folder import cache_usage
from actiontk.loading.cache_limit import cache_limit, trim_cache
from actiontk.loading.extraction import ExtractedSource, Extraction, extraction_store
from actiontk.utils import logger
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


def test_entries_are_reused_after_chmod_and_a_move():
    firsts(sources(3))
    for file in Path("data").iterdir():
        file.chmod(0o600)
    moved = [Numbers(path) for path in sorted(Path("data").rename("moved").iterdir())]
    assert firsts(moved) == [0, 1, 2] and reads() == 3


class Doubtful(Numbers):
    def read(self):
        for _ in range(2):
            logger.warning(f"{self.path} is doubtful.")
        logger.warning("All are doubtful.")
        return super().read()


class Copy(actiontk.Extractor):
    accepts = produces = actiontk.Skeleton

    def example(self, clip):
        return clip

    def __call__(self, clip):
        return clip


def extracted(files):
    return [ExtractedSource(file, Extraction(Copy()), extraction_store()) for file in files]


@pytest.mark.parametrize("wrap", [list, extracted])
def test_notes_come_once_from_workers_a_warm_cache_and_a_copy(wrap, capsys, monkeypatch):
    def notes(folder, *steps):
        firsts(wrap([Doubtful(Path(folder, str(number))) for number in range(6)]), *steps)
        return sorted(line for line in capsys.readouterr().err.splitlines() if "doubtful" in line)

    sources(6)
    shutil.copytree("data", "my copy")
    monkeypatch.setattr(cache_fill, "_TRIAL_CLIPS", 1)
    monkeypatch.setattr(cache_fill, "usable_cores", lambda: 2)
    expected = ["All are doubtful.", *(f"data/{number} is doubtful." for number in range(6))]
    with monkeypatch.context() as silence:
        silence.setattr(logger, "disabled", True)
        assert notes("data") == []
    assert notes("data") == notes("data", Add(0)) == expected
    assert notes("my copy") == [note.replace("data", "my copy") for note in expected]
    assert reads() == (6 if wrap is extracted else 12)


def age(cache, seconds=100):
    for entry in cache.rglob("*.clip"):
        os.utime(entry, (0, entry.stat().st_mtime - seconds))


def limit_to(entries, cache, monkeypatch):
    largest = max(entry.stat().st_size for entry in cache.rglob("*.clip"))
    monkeypatch.setenv("ACTIONTK_CACHE_LIMIT", f"{entries * largest / 1000 + 0.001} kB")
    trim_cache()
    return cache_usage(cache)[0]


def test_the_entries_used_longest_ago_are_evicted(cache, monkeypatch):
    files = sources(6)
    for used in (files[:2], files[2:4], files[4:], files[:2]):
        firsts(used)
        age(cache)
    assert limit_to(4, cache, monkeypatch) == 4
    firsts(files[:2] + files[4:])
    assert reads() == 6


def test_a_job_keeps_its_clips_and_extractions_even_above_the_limit(cache, monkeypatch, capsys):
    files = sources(5)
    running = ClipCache(extracted(files[:3]), Pipeline([]))
    fill(running, "clips")
    age(cache)
    firsts(files[3:])
    assert limit_to(1, cache, monkeypatch) == 6
    assert "running jobs need all of it" in capsys.readouterr().err
    del running
    assert limit_to(1, cache, monkeypatch) == 1


def _fill_and_wait(barrier, files):
    clips = ClipCache(files, Pipeline([]))
    fill(clips, "clips")
    barrier.wait()
    signal.pause()


@linux
def test_another_process_keeps_its_clips_until_it_is_killed(cache, monkeypatch):
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(2)
    job = context.Process(target=_fill_and_wait, args=(barrier, sources(3)), daemon=True)
    job.start()
    barrier.wait(60)
    assert limit_to(0, cache, monkeypatch) == 3
    job.kill()
    job.join()
    assert limit_to(0, cache, monkeypatch) == 0
    assert not list(cache.parent.rglob("*.lease"))


def test_old_entries_make_room_on_a_full_disk(cache, monkeypatch):
    files, usage = sources(50), shutil.disk_usage(".")
    firsts(files[:30])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    assert firsts(files[30:]) == list(range(30, 50))
    assert cache_usage(cache)[0] < 50
    assert firsts(files[30:]) and reads() == 50


def test_the_limit_is_a_size_with_a_unit(cache, monkeypatch):
    assert cache_limit(cache) == min(100e9, shutil.disk_usage(".").total / 4)
    for setting, expected in [("50GB", 50e9), (" 1.5 t", 1.5e12), ("2MiB", 2**21)]:
        monkeypatch.setenv("ACTIONTK_CACHE_LIMIT", setting)
        assert cache_limit(cache) == expected
    monkeypatch.setenv("ACTIONTK_CACHE_LIMIT", "50")
    with pytest.raises(actiontk.ConfigError, match="with a unit, such as 50GB, not '50'"):
        firsts(sources(1))
    assert not Path("reads").exists()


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


def test_a_run_above_the_limit_evicts_other_data_and_none_of_its_own(cache, monkeypatch):
    def entries():
        return {path: path.stat().st_ino for path in cache.rglob("*.clip")}

    firsts(sources(3))
    others = entries()
    monkeypatch.setenv("ACTIONTK_CACHE_LIMIT", "0.1 kB")
    train(TWO_STREAMS, "first", epochs=1)
    own = entries()
    assert own and not own.keys() & others.keys()
    train(TWO_STREAMS, "second", epochs=1)
    assert entries() == own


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
