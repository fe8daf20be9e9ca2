"""Knowing a file by its content."""

import os
import shutil
from dataclasses import dataclass

import pytest

from actiontk import FileSource, VideoFile
from actiontk.data import content_hash as module
from actiontk.data.content_hash import content_hash


@dataclass(frozen=True)
class Row(FileSource):
    reading_options = ("scale",)
    row: int = 0
    scale: float = 1

    def read(self):
        raise NotImplementedError


@pytest.fixture
def reads(monkeypatch):
    """The files that get read, with even new files' hashes remembered."""
    found, digest = [], module.file_digest
    monkeypatch.setattr(module, "file_digest", lambda path: found.append(path) or digest(path))
    monkeypatch.setattr(module, "_SETTLED_NANOSECONDS", -1)
    return found


def test_a_moved_or_copied_file_is_the_same_clip_and_one_changed_byte_is_not(tmp_path):
    first, second = tmp_path / "a.avi", tmp_path / "b.AVI"
    first.write_bytes(bytes(3_000_000))
    before = VideoFile(first).fingerprint()
    shutil.copy(first, second)
    first.chmod(0o600)
    assert VideoFile(first).fingerprint() == VideoFile(second).fingerprint() == before
    with second.open("r+b") as file:
        file.seek(1_234_567)
        file.write(b"x")
    assert VideoFile(second).fingerprint() != before


def test_reading_options_change_the_fingerprint_but_not_the_identity(tmp_path):
    (path := tmp_path / "rows").write_text("1 2")
    assert len({source.fingerprint() for source in [Row(path), Row(path, 1), Row(path, scale=2)]}) == 3
    assert Row(path, scale=2).identity() == Row(path).identity() != Row(path, 1).identity()


def test_a_folder_is_its_files_in_order(tmp_path):
    def folder(name, files):
        for file, text in files.items():
            (tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / file).write_text(text)
        return Row(tmp_path / name)

    plain = folder("a", {"2.png": "x", "10.png": "y"})
    renamed = folder("b", {"f1.png": "x", "f2.png": "y", ".DS_Store": "z"})
    assert plain.identity() == renamed.identity() != folder("c", {"1.png": "y", "2.png": "x"}).identity()
    assert plain.fingerprint() != renamed.fingerprint()
    assert folder("d", {"rgb/1.png": "x"}).identity() != folder("e", {"rgb/1.png": "y"}).identity()


def test_another_process_does_not_read_the_file_again(tmp_path, reads):
    (path := tmp_path / "a").write_text("x")
    first = content_hash(path)
    module._shard.cache_clear()
    assert content_hash(path) == first
    assert reads == [path]
    path.write_text("xy")
    assert content_hash(path) != first


@pytest.mark.parametrize("cache", ["off", "/dev/null/unwritable"])
def test_no_cache_is_needed(tmp_path, reads, monkeypatch, cache):
    monkeypatch.setenv("ACTIONTK_CACHE", cache)
    (path := tmp_path / "a").write_text("x")
    assert content_hash(path) == content_hash(path)
    assert reads == [path]


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="Not a file"):
        content_hash(tmp_path / "pipe")
