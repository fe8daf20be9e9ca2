"""Opening a path with whichever reader claims it."""

from dataclasses import dataclass

import numpy as np
import pytest

from actiontk import LAYOUTS, READERS, DataError, Detections, PoseFile, Reader, ReadOptions, open_path
from actiontk.inference.inputs import Finder
from actiontk.utils import clip_name
from tests.support.pose import figure, save, touch


@dataclass(frozen=True)
class TextPoses(PoseFile):
    def parse(self):
        return Detections.from_array(np.loadtxt(self.path).reshape(-1, 1, 17, 2))


class TextReader(Reader):
    suffixes = (".poses",)

    def open(self, path):
        return TextPoses(path)


class FailingReader(Reader):
    suffixes = (".bad", ".npy")

    def open(self, path):
        raise KeyError("oops")

    def open_frames(self, folder, names):
        return {}


class UnbuildableReader(Reader):
    suffixes = (".npy",)

    def __init__(self):
        import not_installed  # noqa: F401


@pytest.fixture
def plugins(monkeypatch):
    for reader in (TextReader, FailingReader, UnbuildableReader):
        monkeypatch.setitem(READERS.module_dict, reader.__name__, reader)


def test_a_plugins_format_takes_the_shared_path_with_the_options(tmp_path, plugins):
    poses = figure(5, wave=0)
    poses[2, 3] = np.nan
    np.savetxt(tmp_path / "wave_skeleton.POSES", poses.reshape(5, -1))
    (clip,) = open_path(tmp_path / "wave_skeleton.POSES", ReadOptions(people=1))
    assert (clip.name, clip.kind) == ("wave", "skeleton")
    np.testing.assert_array_equal(clip.source.read().joints, figure(5, wave=0)[:, None])


def test_a_broken_plugin_spoils_only_its_own_files(tmp_path, plugins):
    save(tmp_path / "a.npy", figure())
    touch(tmp_path, "b.bad")
    with pytest.raises(DataError, match=r"b\.bad cannot be opened: FailingReader raised KeyError"):
        open_path(tmp_path / "b.bad")
    good, bad = Finder({"skeleton": ReadOptions()}, {}).recordings([tmp_path])
    assert len(good.sources[0].read()) == 20
    assert (bad.paths, "oops" in bad.problem) == ([tmp_path / "b.bad"], True)


def test_images_are_frames_unless_clips_or_folders_are_beside_them(tmp_path):
    touch(
        tmp_path, "frames/1.jpg", "frames/notes.txt", "class/1.jpg", "class/a.mp4", "top/1.jpg", "top/a/1.jpg"
    )
    found = {name: [clip.kind for clip in open_path(tmp_path / name)] for name in ("frames", "class", "top")}
    assert found == {"frames": ["video"], "class": [], "top": []}


@pytest.mark.parametrize("stem", ["results_m1", "m1_RGB", "m1DLC_resnet50_reachJan30shuffle1_1000"])
def test_a_recordings_files_share_a_name(stem):
    assert clip_name(stem) == "m1"


def test_options_survive_as_plain_values():
    options = ReadOptions(LAYOUTS["coco17"], 3, 2, True, ({"type": "UTDDepth"},), "a", True)
    assert ReadOptions.from_plain(options.to_plain()) == options
