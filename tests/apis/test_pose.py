import os
from pathlib import Path

import cv2
import numpy as np
import pytest

import actiontk
from actiontk import Skeleton, Video
from actiontk.data.clip_files import open_path
from actiontk_zoo.layouts import COCO17
from tests.support.helpers import write_video

POSE = np.column_stack([np.resize([20.0, 30.0], 17), np.linspace(10, 90, 17)])


class Brightness(actiontk.Extractor):
    """Sees one person in each bright frame, as far to the right as the frame is bright."""

    accepts, produces = Video, Skeleton

    def __init__(self, people: int = 1):
        self.people = people

    def example(self, clip):
        return self(clip)

    def __call__(self, clip):
        levels = np.array([frame.mean() for frame in clip.frames])
        seen = (levels > 20)[:, None] & (np.arange(self.people) == 0)
        joints = (POSE + levels[:, None, None, None] * [1, 0]) * seen[..., None, None]
        scores = np.full(17, 0.75, np.float32) * seen[..., None]
        return Skeleton(joints.astype(np.float32), COCO17, scores, clip.times, np.where(seen, 7, -1))


@pytest.fixture(autouse=True)
def _extractor(monkeypatch):
    monkeypatch.setitem(actiontk.EXTRACTORS.module_dict, "Brightness", Brightness)


def video(name, *levels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    write_video(Path(name), np.stack([np.full((32, 32, 3), level, np.uint8) for level in levels or (50, 90)]))


def pose(*inputs, **options):
    return actiontk.pose(inputs, "out", extractor="Brightness", **options)


def written():
    return sorted(path.relative_to("out").as_posix() for path in Path("out").rglob("*") if path.is_file())


def read(path):
    (clip,) = open_path(Path(path))
    return clip.source.read_recording()


def test_a_file_reads_back_with_its_layout_times_and_ids():
    video("a.mp4", 0, 50, 90, 130)
    assert actiontk.pose("a.mp4", "out", extractor="Brightness") == [
        actiontk.PoseResult(Path("a.mp4"), Path("out/a.npz"), "written", people=1)
    ]
    ours, direct = read("out/a.npz"), Brightness(people=2)(actiontk.VideoFile(Path("a.mp4")).read())
    assert ours.layout == COCO17
    for name in ("joints", "scores", "times", "ids"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(direct, name))


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (["in"], ["run/a.v2.npz", "run/frames.npz", "walk/a.npz"]),
        (["in/walk", "in/run/frames", "in/walk/a.mp4"], ["run/frames.npz", "walk/a.npz"]),
        (["in/run/frames"], ["frames.npz"]),
        (["in/run/../walk/a.mp4"], ["a.npz"]),
    ],
)
def test_files_keep_the_tree_of_folders(inputs, expected):
    video("in/walk/a.mp4")
    video("in/run/a.v2.mp4")
    video("in/.hidden/b.mp4")
    Path("in/run/frames").mkdir()
    for number in range(3):
        cv2.imwrite(f"in/run/frames/{number}.png", np.full((8, 8, 3), 99, np.uint8))
    assert [result.status for result in pose(*inputs)] == ["written"] * len(expected)
    assert written() == expected


def test_a_second_call_continues_and_overwrites_nothing():
    for name in "abcd":
        video(f"in/{name}.mp4")
    pose("in")
    Path("out/b.npz").unlink()
    video("in/c.mp4", 70, 70, 70)
    Path("out/d.npz").write_text("the user's own")
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("out").iterdir()}
    results = pose("in")
    assert [result.status for result in results] == ["kept", "written", "failed", "failed"]
    assert "was not made from" in results[2].error
    assert "with these options" in pose("in/a.mp4", people=2)[0].error
    assert before == {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in before}


def test_the_command_goes_on_past_bad_videos(cli):
    video("in/good.avi")
    video("in/good.mp4")
    video("in/dark.mp4", 0, 0, 0)
    Path("in/broken.mp4").write_text("not a video")
    command = ["pose", "in", "-o", "out", "--extractor", "Brightness"]
    result = cli(*command, status=1)
    assert "2 written, 0 already there, 2 failed" in result.stdout
    assert f"Nobody was found in {Path('in/dark.mp4')}" in result.stdout
    assert "broken.mp4 is truncated or damaged" in result.stderr
    assert "would both be" in result.stderr
    assert written() == ["dark.npz", "good.npz"]
    assert read("out/dark.npz").is_empty
    assert cli.json(*command[:1], "in/good.avi", *command[2:]) == [
        dict(
            input=str(Path("in/good.avi")),
            output=str(Path("out/good.npz")),
            status="kept",
            people=1,
            error=None,
        )
    ]


def test_what_stops_every_video_is_one_error(cli):
    video("in/a.mp4")
    video("in/b.mp4")
    Path("file").touch()
    assert "Cannot write" in cli.error("pose", "in", "-o", "file", "--extractor", "Brightness")
    assert "absent does not exist" in cli.error("pose", "in", "absent", "-o", "out")
    assert "has no option 'peple'" in cli.error("pose", "in", "-o", "out", "--cfg-options", "peple=1")
    assert not os.path.exists("out")


def test_train_and_predict_read_the_files_with_no_option():
    for index in range(4):
        video(f"in/left/{index}.mp4", *range(200 - 5 * index, 60, -20))
        video(f"in/right/{index}.mp4", *range(60 + 5 * index, 200, 20))
    pose("in")
    actiontk.train("out", work_dir="run", epochs=1, device="cpu")
    assert actiontk.load("run").predict("out/left/0.npz").label in ("left", "right")
