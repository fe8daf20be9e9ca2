"""Which column is which, times in any unit, and lists that must not be misread."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from actiontk import DataError
from actiontk_zoo.datasets.custom import table
from actiontk_zoo.datasets.custom.clip_list import ClipList
from tests.support.own_data import BOTH, frame_folder, from_folder, from_list, problems, records, summary
from tests.support.pose import counting_video, figure, frame_numbers, pose_file, save, touch


def segment(header, cells, **options):
    (record,) = from_list(f"video;label;{header}\na.mp4;x;{cells}\n", test_share=1, **options).test
    return record


@pytest.mark.parametrize(
    ("header", "cells", "columns"),
    [
        ("start_frame;end_frame", "10;29", None),
        ("frame_start;lastFrame", "10.0;29", None),
        ("Start (s);Stop (s);Duration (s)", "0.4;1.2;0.8", None),
        ("begin;end", "0,4;1,2", None),
        ("start;duration", "0.4;0.8", None),
        ("start_ms;End (msec)", "400;1200", None),
        ("start_frame;start;end_frame;end", "11;0.4;30;1.2", None),
        ("in;out", "0.4;1.2", dict(start="in", end="Out")),
        ("a;n", "10;20", dict(start_frame="a", duration_frame="n")),
        ("start;end", "10;29", dict(start_frame="start", end_frame="end")),
        ("Onset (ms);Offset (ms)", "400;1200", dict(start="Onset (ms)", end="Offset (ms)")),
    ],
)
def test_times_under_any_header(tmp_path, header, cells, columns):
    counting_video(tmp_path / "a.mp4")
    record = segment(header, cells, columns=columns)
    assert frame_numbers(record.sources["video"].read()) == [*range(10, 30)]
    assert record.span == pytest.approx((0.4, 1.2))
    assert len(record.recording["video"].read()) == 50


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("onset;offset", "1;2"),
        ("inicio;fin", "1;2"),
        ("t0;t1", "0:01;0:02"),
        ("start;length", "1;1"),
        ("time", "1"),
    ],
)
def test_columns_that_may_be_times_are_refused_until_they_are_named(tmp_path, header, cells):
    touch(tmp_path, "a.mp4")
    with pytest.raises(DataError, match=rf"'{header.split(';')[-1]}'.*dataset\.columns"):
        segment(header, cells)
    assert segment(header, cells, columns=dict(end=None)).span in (None, (1, math.inf))


def test_other_columns_of_numbers_are_only_noted(tmp_path):
    touch(tmp_path, "a.mp4")
    assert (
        segment("id;fps;height;width;duration;num_frames;date", "1;25;240;320;3;75;2024-01-05").span is None
    )


def test_an_error_shows_the_headers_as_they_are_written(tmp_path):
    touch(tmp_path, "a.mp4")
    text = "Take id\tFilm name\tWhat is done\tSubject\tStart (s)\n1\ta.mp4\tx\tanna\t\n"
    with pytest.raises(DataError, match=r"'Take id', 'Film name', 'What is done'.*dataset\.columns\.label"):
        from_list(text)
    with pytest.raises(DataError, match="no column 'Film'"):
        from_list(text, columns=dict(video="Film", label="What is done"))
    splits = from_list(text, columns=dict(video="Film name", label="What is done"), test_share=1)
    assert summary(splits)["test"] == [("a.mp4", "x")]
    with pytest.raises(ValueError, match="Did you mean 'label'"):
        ClipList(columns=dict(lable="x"))


@pytest.mark.parametrize("ends", [(9, 19), (10, 20)])
def test_whether_the_end_frame_counts_is_decided_for_the_list(tmp_path, ends):
    counting_video(tmp_path / "a.mp4")
    poses = np.load(pose_file(tmp_path / "a.npy", frames=50))
    rows = "a.mp4,a.npy,x,0,{}\na.mp4,a.npy,y,10,{}\n".format(*ends)
    _, last = from_list(f"video,skeleton,label,start_frame,end_frame\n{rows}", BOTH, test_share=1).test
    assert frame_numbers(last.sources["video"].read()) == [*range(10, 20)]
    np.testing.assert_array_equal(last.sources["skeleton"].read().joints[:, 0], poses[10:20])
    _, last = from_list(
        f"title,skeleton,label,start_frame,end_frame\n{rows}", {"skeleton"}, test_share=1
    ).test
    np.testing.assert_array_equal(last.sources["skeleton"].read().joints[:, 0], poses[10:20])


@pytest.mark.parametrize(
    ("header", "near", "far"), [("start;end", "1;2.06", "1;25"), ("start_frame;end_frame", "25;51", "25;80")]
)
def test_a_segment_may_pass_its_video_s_end_by_a_frame_or_two(tmp_path, header, near, far):
    counting_video(tmp_path / "a.mp4")
    assert len(segment(header, near).sources["video"].read()) == 25
    with pytest.raises(DataError, match=r"a\.mp4"):
        len(segment(header, far).sources["video"].read())


def test_overlapping_labels_are_refused_with_both_rows(tmp_path):
    touch(tmp_path, "a.mp4")
    text = "video,label,start,end\na.mp4,x,0,2\na.mp4,x,1,3.01\na.mp4,y,3,4\n"
    assert len(from_list(text, test_share=1).test) == 3
    (problem,) = problems(from_list, text + "a.mp4,z,3.5,5\n", test_share=1)
    assert problem.startswith("list.csv, line 5 (z) overlaps list.csv, line 4 (y)")


@pytest.mark.parametrize(
    "text",
    [
        "f0 5 0\nf1 5 1\nf2 5 2 1\n",
        "a.mp4 0\nb.mp4 1\nc.mp4 0 1\n",
        'video,label\na.mp4,x\nb.mp4,"x, y"\nc.mp4,y\n',
        "video,label,label2\na.mp4,x,\nb.mp4,y,x\nc.mp4,y,\n",
    ],
)
def test_a_clip_with_two_labels_is_refused(tmp_path, text):
    touch(tmp_path, "a.mp4", "b.mp4", "c.mp4")
    for number in range(3):
        frame_folder(tmp_path / f"f{number}", range(10 + number))
    with pytest.raises(DataError, match=r"^list\.csv, line 3: .*a clip has one label\.$"):
        from_list(text, test_share=1)


def test_whole_skeletons_and_frame_folders_get_times(tmp_path):
    counting_video(tmp_path / "a.mp4", 20)
    pose_file(tmp_path / "a.npy")
    frame_folder(tmp_path / "frames", range(20))
    for video, options, rate in [("a.mp4", {}, 25), ("frames", {"fps": 10}, 10)]:
        (record,) = from_list(f"video,skeleton,label\n{video},a.npy,x\n", BOTH, test_share=1, **options).test
        assert (record.span, record.recording) == (None, None)
        for source in record.sources.values():
            np.testing.assert_allclose(source.read().times, np.arange(20) / rate, atol=1e-6)


def test_a_segment_of_a_skeleton_leads_to_its_whole_recording(tmp_path):
    poses = figure(40)
    poses[:5] = 0
    save(tmp_path / "a.npy", poses)
    (record,) = from_list("skeleton,label,start,end\na.npy,x,1,2\n", {"skeleton"}, fps=10, test_share=1).test
    assert record.span == (1, 2)
    np.testing.assert_allclose(record.recording["skeleton"].read_recording().times, np.arange(40) / 10)


def test_a_video_and_a_skeleton_of_different_lengths_are_named(tmp_path):
    for label, frames in [("x", 60), ("y", 20)]:
        pose_file(tmp_path / f"clips/{label}/a.npy")
        counting_video(tmp_path / f"clips/{label}/a.mp4", frames)
    splits = from_folder(BOTH, test_share=1)
    (note,) = (note for note in splits.notes if "lengths differ" in note)
    assert "x/a.mp4 has 60 frames and clips/x/a.npy has 20." in note
    assert [len(record.sources["skeleton"].read()) for record in splits.test] == [20, 20]


def test_kinetics_files_are_already_cut(tmp_path):
    touch(tmp_path, "-a_b_000030_000040.mp4", "train/sit down/c_000000_000010.mkv", "d.mp4")
    text = "label,youtube_id,time_start,time_end,split,is_cc\n"
    text += "x,-a_b,30,40,train,0\nsit down,c,0,10,train,0\nx,d,1,2,val,0"
    assert summary(from_list(text)) == {
        "train": [("-a_b_000030_000040.mp4", "x"), ("train/sit down/c_000000_000010.mkv", "sit down")],
        "val": [],
        "test": [("d.mp4@1-2", "x")],
    }


def test_something_something_s_lists(tmp_path):
    touch(tmp_path, "videos/1.webm", "videos/2.webm")
    Path("labels.json").write_text(json.dumps({"Poking something, lightly": "1", "Holding something": "0"}))
    templates = {"1": "Poking [something], lightly", "2": "Holding [something]"}
    items = [
        {"id": key, "label": "a box", "template": text, "placeholders": ["a box"]}
        for key, text in templates.items()
    ]
    lists = {"list.json": json.dumps(items), "list.csv": "1;Poking something, lightly\n2;Holding something\n"}
    for name, text in lists.items():
        splits = from_list(text, name=name, prefix="videos", classes="labels.json", test_share=1)
        assert [(record.id, record.label) for record in splits.test] == [
            ("videos/1.webm", 1),
            ("videos/2.webm", 0),
        ]


@pytest.mark.parametrize(("classes", "names"), [(None, "12"), (["x", "y"], "xy")])
def test_a_list_without_labels_takes_them_from_its_folders(tmp_path, classes, names):
    touch(tmp_path, "x/a.mp4", "x/b.mp4", "y/a.mp4", "y/b.mp4", "z/a.mp4")
    Path("test.txt").write_text("y/b.mp4\r\nx/b.mp4\r\n")
    options = dict(text="x/a.mp4 1\ny/a.mp4 2\n", test_list="test.txt", classes=classes)
    assert summary(from_list(**options))["test"] == [("x/b.mp4", names[0]), ("y/b.mp4", names[1])]
    Path("test.txt").write_text("x/b.mp4\nz/a.mp4\n")
    assert problems(from_list, **options) == ["test.txt, line 2: there is no label."]


def test_numbered_classes_may_share_a_name(tmp_path):
    touch(tmp_path, "a.mp4", "b.mp4", "c.mp4")
    options = dict(classes=["roll", "leap", "leap"], test_share=1)
    splits = from_list("a.mp4 0\nb.mp4 1\nc.mp4 2\n", **options)
    assert (splits.classes, [r.label for r in records(splits)]) == (
        ["roll", "leap (1)", "leap (2)"],
        [0, 1, 2],
    )
    with pytest.raises(DataError, match="'leap' twice"):
        from_list("a.mp4 roll\nb.mp4 leap\n", **options)


@pytest.mark.parametrize(
    ("header", "row"), [("video,label\n", "videos/{0}.mp4,c{0}\n"), ("", "videos/{0}.mp4 {0}\n")]
)
def test_many_missing_files_give_a_short_summary(tmp_path, header, row):
    touch(tmp_path, "videos/7.mp4")
    with pytest.raises(DataError, match="1,999 problems") as raised:
        from_list(header + "".join(map(row.format, range(2000))), test_share=1)
    assert len(str(raised.value).splitlines()) < 20
    assert [record.id for record in raised.value.usable.test] == ["videos/7.mp4"]
    with pytest.raises(
        DataError, match=r"^list\.csv has 20,000 rows, and no file exists.*dataset\.prefix\.$"
    ):
        from_list(header + "".join(map(row.format, range(10, 20_010))))


def test_a_list_past_a_limit_is_refused():
    with pytest.raises(DataError, match="limit for a list is 1,000,000"):
        from_list("video,label\n" + "a,b\n" * (table.MAX_ROWS + 1))
    with Path("big.json").open("wb") as file:
        file.truncate(table.MAX_BYTES + 1)
    with pytest.raises(DataError, match="limit for a list is 100 MB"):
        ClipList("big.json").splits({"video"})
