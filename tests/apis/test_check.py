"""``check``: every problem at once, class counts, a warm cache and the sheet."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import actiontk
from actiontk.apis.sheet import CAPTION, FRAMES, SIDE
from tests.support.engine import PLAIN, TWO_STREAMS, train, write_config
from tests.support.helpers import write_video

RESNET = {"_base_": "recipe_video"}
COLOURS = {"blue": (0, 0, 200), "red": (200, 0, 0)}


@pytest.fixture
def clips():
    for split, count in [("train", 3), ("test", 2)]:
        for name, colour in COLOURS.items():
            for number in range(count):
                write_video(
                    Path(f"clips/{split}/{name}/{number}.avi"),
                    np.full((4 * count + number, 32, 32, 3), colour, np.uint8),
                )
    return Path("clips")


def tiles(sheet):
    """Rows x frames x height x width x RGB."""
    rows = cv2.imread(sheet, cv2.IMREAD_COLOR_RGB).reshape(-1, CAPTION + SIDE, FRAMES, SIDE, 3)
    return rows[:, CAPTION:].swapaxes(1, 2)


def test_a_sound_config_gets_counts_and_a_warm_cache(cli, monkeypatch, capsys):
    monkeypatch.setenv("ACTIONTK_CACHE", "cache")
    config = write_config(TWO_STREAMS)
    found = cli.json("check", config)
    assert found["problems"] == []
    assert found["notes"] == ["StickFigures: This data is synthetic."]
    assert found["counts"]["video"]["wave"] == {"train": 3, "val": 1, "test": 2}
    assert found["inputs"]["skeleton"] == [1, 4, 13, 3]
    entries = {path: path.stat().st_ino for path in Path("cache").rglob("*.clip")}
    train(config, epochs=1)
    assert {path: path.stat().st_ino for path in Path("cache").rglob("*.clip")} == entries
    text = cli("check", config).stdout
    assert ["(all)", "24", "8", "16"] in [line.split() for line in text.splitlines()]
    assert text.endswith("No problems.\n")


def test_every_problem_is_listed_at_once(clips, cli):
    bad = [clips / "train/red" / f"bad{number}.avi" for number in range(60)] + [clips / "test/blue/bad.avi"]
    for number, file in enumerate(bad):
        file.write_bytes(b"not a video" * number)
    (clips / "test/red/copy.avi").write_bytes((clips / "train/red/0.avi").read_bytes())
    options = (
        "--cfg-options",
        "_base_=recipe_video",
        "default_hooks.checkpoint.save_best=top1",
        "load_from=absent",
    )
    found = json.loads(cli("check", clips, "--sheet", "sheet.png", "--json", *options, status=1).stdout)
    for cause in [
        *map(str, bad),
        "copy.avi",
        "save_best needs a validation split",
        "no run or checkpoint at absent",
    ]:
        assert sum(cause in problem for problem in found["problems"]) == 1
    assert len(found["problems"]) == 64
    assert len(tiles("sheet.png")) == 4
    (clips / "test/red/copy.avi").unlink()
    error = cli.error("train", clips, *options[:2])
    assert "61 clips cannot be used" in error
    assert "actiontk check --json lists them all" in error
    assert not Path("work_dirs").exists()


def test_a_broken_stream_does_not_hide_anothers_problem():
    streams = dict(
        head=PLAIN | dict(model=PLAIN["model"] | dict(cls_head=dict(type="SPPHead"))),
        data=PLAIN | dict(dataset=dict(type="NTU", root="nowhere")),
        sound=PLAIN,
    )
    found = actiontk.check(dict(streams=streams, fusion=dict(type="SoftmaxSum")))
    head, data = found.problems
    assert head.startswith("Stream 'head': SPPHead")
    assert "nowhere" in data
    assert list(found.counts) == ["sound"]


def test_a_class_without_test_clips_is_noted(clips):
    write_video(clips / "train/green/0.avi", np.zeros((4, 32, 32, 3), np.uint8))
    assert actiontk.check(clips, cfg_options=RESNET).notes == ["There are no test clips of green."]


def test_the_sheet_shows_the_videos_in_their_colours(clips):
    actiontk.check(clips, sheet="sheet.png", cfg_options=RESNET)
    centres = tiles("sheet.png")[:, :, SIDE // 2, SIDE // 2]
    expected = np.array([*COLOURS.values()] * 2)[:, None]  # Training, then test.
    assert np.abs(centres - expected).max() < 10


def test_the_sheet_shows_skeletons_upright():
    actiontk.check(PLAIN, sheet="sheet.png")
    ink = tiles("sheet.png")[2, :, :, :, 0] < 128  # raise arms: wider at the shoulders than at the feet
    rows = ink.any(0)
    assert rows[: SIDE // 2].any(0).sum() > 1.5 * rows[3 * SIDE // 4 :].any(0).sum() > 0


def test_the_config_composed_for_a_folder_can_be_saved(clips, cli):
    composed = cli.json("check", clips, "-o", "mine.py", "--cfg-options", "_base_=recipe_video")
    assert "ClipFolder" in Path("mine.py").read_text()
    assert cli.json("check", "mine.py") == composed | {"saved": []}


@pytest.mark.parametrize(("option", "name"), [("--sheet", "mine.png"), ("-o", "mine.py")])
def test_nothing_is_overwritten(cli, option, name):
    Path(name).write_text("mine")
    assert "exists" in cli.error("check", write_config(PLAIN), option, name)
    assert Path(name).read_text() == "mine"


def test_missing_weights_are_a_problem_and_the_clips_are_still_counted(clips, monkeypatch):
    monkeypatch.delenv("ACTIONTK_MODELS", raising=False)
    found = actiontk.check(clips)
    assert "ACTIONTK_MODELS" in found.problems[0]
    assert all(counts["red"] == {"train": 3, "val": 0, "test": 2} for counts in found.counts.values())
    assert found.counts
