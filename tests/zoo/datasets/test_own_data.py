"""Users' folders and lists of clips."""

import shutil
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import actiontk
from actiontk import DataError
from actiontk.plugins.registries import DATASETS
from actiontk_zoo.datasets.custom.clip_folder import ClipFolder
from actiontk_zoo.datasets.custom.clip_list import ClipList
from tests.support.own_data import (
    BOTH,
    VIDEO,
    frame_folder,
    from_folder,
    from_list,
    problems,
    sources,
    summary,
)
from tests.support.pose import (
    JSON_WRITERS,
    counting_video,
    dump,
    figure,
    frame_numbers,
    pose_file,
    save,
    touch,
)

OWN = ("ClipFolder", "ClipList", "PosePickle")


@pytest.fixture
def clips(tmp_path):
    return tmp_path / "clips"


@pytest.mark.parametrize(
    ("name", "reader"),
    [("a", "ClipFolder"), ("a.csv/", "ClipFolder"), ("a.pkl", "PosePickle"), ("a.py", None), ("a.mp4", None)]
    + [(name, "ClipList") for name in ("a.CSV", "a.tsv", "a.txt")],
)
def test_one_data_set_claims_a_path(tmp_path, name, reader):
    path = tmp_path / name
    path.mkdir() if reader == "ClipFolder" else path.touch()
    claims = {own: options for own in OWN if (options := DATASETS.require(own).options_for(path))}
    assert claims == ({reader: {"root": str(path)}} if reader else {})


@pytest.mark.parametrize("name", OWN)
def test_without_data_there_are_examples_and_files_can_be_opened(tmp_path, name):
    dataset = DATASETS.build(dict(type=name, people=3))
    skeleton, *others = dataset.examples()
    assert [clip.kind for clip in others] == ["video"] * (name != "PosePickle")
    (opened,) = actiontk.open_path(pose_file(tmp_path / "new_skeleton.npy"), dataset.read_options())
    assert (opened.name, opened.source.read().frame_shape) == ("new", skeleton.frame_shape)
    with pytest.raises(DataError, match="found nothing at data"):
        dataset.splits({"skeleton"})


def test_a_folder_of_clips_with_a_thumbnail_is_not_a_clip(clips):
    touch(clips, "cover.jpg", "walk/a.mp4", "walk/a.jpg")
    assert [actiontk.open_path(path) for path in (clips, clips / "walk")] == [[], []]


def test_a_folder_is_split_by_class_and_by_seed(clips):
    touch(
        clips, *(f"{name}/{n}.mp4" for name, count in [("a", 50), ("b", 10), ("c", 2)] for n in range(count))
    )
    splits = from_folder()
    held = Counter(record.label for record in splits.test)
    assert 5 <= held[0] <= 15 and 1 <= held[1] <= 4 and held[2] == 1
    assert summary(splits) == summary(from_folder()) != summary(from_folder(seed=1))
    assert len(from_folder(test_share=1).test) == 62
    touch(clips, "a/new.mp4")
    assert len(set(summary(from_folder())["test"]) - set(summary(splits)["test"])) <= 1


def test_stray_files_are_ignored(clips):
    touch(clips, "walk/a.MP4", "walk/deep/b é.avi", "Run 10/c.mov", "Run 2/d.mkv")
    clean = summary(from_folder())
    touch(clips, ".DS_Store", "walk/._a.MP4", "walk/Thumbs.db", "__MACOSX/walk/a.mp4", ".cache/x.mp4")
    touch(clips, "README.txt", "walk/a.jpg", "work_dirs/run/sheet.png")
    dump(clips / "walk/a.info.json", {"title": "A walk"})
    (clips / "walk/deep/loop").symlink_to(clips)
    splits = from_folder()
    assert (summary(splits), splits.classes) == (clean, ["Run 2", "Run 10", "walk"])
    assert "README.txt" in splits.notes[0]
    assert [clip.kind for clip in ClipFolder("clips").examples()] == ["video"]


@pytest.mark.parametrize("names", ["train val test", "Train Validation TEST", "training valid testing"])
@pytest.mark.parametrize("pattern", ["{split}/{label}/1.mp4", "{label}/{split}/1.mp4"])
def test_split_folders(clips, names, pattern):
    touch(clips, *(pattern.format(split=split, label=label) for split in names.split() for label in "ab"))
    for found, split in zip(summary(from_folder()).values(), names.split(), strict=True):
        assert found == [(pattern.format(split=split, label=label)[:-4], label) for label in "ab"]


def test_val_stands_in_for_a_missing_test_split(clips):
    touch(clips, "train/a/1.mp4", "train/b/1.mp4", "val/A/1.mp4")
    splits = from_folder()
    assert (summary(splits)["test"], len(splits.val)) == ([("val/A/1", "A")], 0)
    assert "val is used as the test split" in splits.notes[-1]


@pytest.mark.parametrize("above", ["", "train/"])
def test_a_class_may_be_named_train(clips, above):
    touch(clips, *(f"{above}{label}/{n}.mp4" for label in ("bus", "train") for n in range(5)))
    splits = from_folder()
    assert (splits.classes, len(splits.test)) == (["bus", "train"], 2)


def test_frame_folders_count_from_anywhere_without_padding(clips):
    frame_folder(clips / "a/zero", range(12))
    frame_folder(clips / "b/one", range(1, 14))
    found = sources(from_folder(test_share=1), "video")
    assert [frame_numbers(source.read()) for source in found.values()] == [[*range(12)], [*range(13)]]


@pytest.mark.parametrize("write", JSON_WRITERS.values(), ids=JSON_WRITERS)
def test_a_video_and_a_skeleton_with_one_name_are_one_clip(clips, write):
    for seed, name in enumerate(["a/x1", "a/x2", "b/x1", "b/x2"]):
        write(clips / name, [[], *figure(2, joints=18, seed=seed)[:, None]])
        counting_video(clips / f"{name}_rgb.mp4", 1 + seed)
    found = sources(from_folder(BOTH, test_share=1), "skeleton")
    assert sorted(found) == ["a/x1", "a/x2", "b/x1", "b/x2"]
    assert (len(found["b/x2"].read()), found["b/x2"].read().layout.name) == (2, "openpose18")


def test_all_the_problems_of_a_folder_come_together(clips):
    touch(clips, "train/a/1.mp4", "train/a/2.mp4", "train/loose.mp4", "extra/a/3.mp4", "test/b/1.jpg")
    pose_file(clips / "train/a/1.npy")
    found = "\n".join(problems(from_folder, BOTH))
    for part in ("2.mp4: this clip has no skeleton", "loose.mp4: ", "3.mp4: ", "b: these are single frames"):
        assert part in found


@pytest.mark.parametrize(
    "duplicate", [shutil.copy, lambda old, new: new.symlink_to(old), lambda old, new: new.hardlink_to(old)]
)
def test_one_file_under_two_paths_never_leaks(clips, duplicate):
    touch(clips, "train/a/1.mp4", "train/b/1.mp4", "test/a/2.mp4")
    duplicate(clips / "train/a/1.mp4", clips / "test/a/other name.mp4")
    (problem,) = problems(from_folder)
    assert "is the same clip as" in problem
    text = "video,label\n" + "".join(f"{path},{path.parent.name}\n" for path in clips.rglob("*.mp4"))
    for seed in range(8):
        test = {Path(record.id).name for record in from_list(text, seed=seed).test}
        assert test in ({"2.mp4"}, {"1.mp4", "other name.mp4"})


def test_a_copied_frame_folder_is_found_and_a_near_copy_is_not(clips):
    frame_folder(clips / "train/a/1", range(5))
    touch(clips, "train/b/1.mp4")
    shutil.copytree(clips / "train/a/1", clips / "test/a/2")
    assert "is the same clip as" in problems(from_folder)[0]
    shutil.copy(clips / "test/a/2/img_0.png", clips / "test/a/2/img_4.png")
    assert len(from_folder().test) == 1


def test_a_pattern_keeps_people_on_one_side(clips):
    touch(
        clips, *(f"{label}/{name}_{label}.avi" for label in "abc" for name in ["ann", "bo", "cy", "di", "ed"])
    )
    assert list(Counter(record.group for record in from_folder(group="^[a-z]+").test).values()) == [3]


def test_named_groups_are_held_out(clips):
    touch(clips, *(f"{label}/{name}_{label}.avi" for label in "ab" for name in ["ann", "bo", "cy"]))
    splits = from_folder(group="^[a-z]+", test_groups=["Ann", "cy"])
    assert [{record.group for record in part} for part in (splits.train, splits.test)] == [
        {"bo"},
        {"ann", "cy"},
    ]
    with pytest.raises(DataError, match=r"names 'anne'.*Did you mean 'ann'"):
        from_folder(group="^[a-z]+", test_groups=["anne"])
    with pytest.raises(DataError, match="Its clips have no groups"):
        from_folder(group=False, test_groups=["ann"])


def test_too_little_data_is_refused(clips):
    touch(clips, "a/1.mp4", "a/2.mp4")
    with pytest.raises(DataError, match="only the class a"):
        from_folder()
    (clips / "a/2.mp4").rename(touch(clips, "b/notes.txt") / "b/2.mp4")
    with pytest.raises(DataError, match="cannot be split"):
        from_folder()


def test_an_ambiguous_layout_is_asked_for_and_one_odd_file_is_blamed(clips):
    for name in ("a/2", "b/1", "b/2"):
        pose_file(clips / f"{name}.npy", joints=20)
    pose_file(clips / "a/1.npy", joints=17)
    with pytest.raises(DataError, match=r"kinect20 or utd20.*dataset\.layout"):
        ClipFolder("clips").examples()
    found = sources(from_folder({"skeleton"}, layout="utd20"), "skeleton")
    assert found["b/1"].read().layout.name == "utd20"
    with pytest.raises(DataError, match=r"1\.npy has 17 joints"):
        found["a/1"].read()


TABLE = "video,label,split\nmy clips/café 1.mp4,sit down,train\nb.mp4,wave,train\nc.mp4,wave,test\n"
SAVED_AS = {
    "clean": TABLE,
    "bom and crlf": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "cr": TABLE.replace("\n", "\r"),
    "tabs": TABLE.replace(",", "\t"),
    "semicolons": "sep=;\n" + TABLE.replace(",", ";"),
    "blank rows": "\n" + TABLE.replace("\n", "\n\n,,\n"),
    "title": "My video list, with labels,\n\n" + TABLE,
    "letter case": TABLE.replace("video,label,split", " Video ,LABEL,Split").replace("test", "TEST"),
    "other headers": TABLE.replace("video,label,split", "File name,Class,Subset"),
    "spaces": TABLE.replace(",", " , "),
    "quotes": "".join(",".join(f'"{c}"' for c in line.split(",")) + "\n" for line in TABLE.splitlines()),
    "index column": "".join(f"{n or ''},{line},\n" for n, line in enumerate(TABLE.splitlines())),
    "windows paths": TABLE.replace("/", "\\"),
    "decomposed accents": unicodedata.normalize("NFD", TABLE),
    "dotted paths": TABLE.replace("b.mp4", "./my clips/../b.mp4"),
    "joined lists": TABLE.replace("c.mp4", "video,label,split\nc.mp4"),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_list_as_people_save_it(tmp_path, text):
    touch(tmp_path / "data", "my clips/café 1.mp4", "b.mp4", "c.mp4")
    (tmp_path / "data/list.csv").write_bytes(text.encode())
    assert summary(ClipList("data/list.csv").splits(VIDEO)) == {
        "train": [("b.mp4", "wave"), ("my clips/café 1.mp4", "sit down")],
        "val": [],
        "test": [("c.mp4", "wave")],
    }


@pytest.mark.parametrize(
    ("labels", "options", "expected", "classes"),
    [
        ("0 1 2", {}, "0 1 2", "0 1 2"),
        ("10 1 2.0", {}, "10 1 2", "1 2 10"),
        ("2 0 1", {"classes": ["x", "y", "z"]}, "z x y", "x y z"),
        ("3 1 2", {"classes": ["x", "y", "z"]}, "z x y", "x y z"),
        ("1 2 2", {"classes": ["x", "y", "z"], "first_label": 0}, "y z z", "x y z"),
        ("3 1 2", {"classes": "plain.txt"}, "z x y", "x y z"),
        ("1 2 2", {"classes": "numbered.txt"}, "x y y", "x y z"),
        ("wave Wave wave", {"classes": ["sit", "wave"]}, "wave wave wave", "sit wave"),
        ("wave Wave wave", {}, "wave wave wave", "wave"),
        ("<script> =1+1 NA", {}, "<script> =1+1 NA", "<script> =1+1 NA"),
    ],
)
def test_labels_give_the_right_class_names(tmp_path, labels, options, expected, classes):
    touch(tmp_path, "0.mp4", "1.mp4", "2.mp4")
    Path("plain.txt").write_text("x\ny\n\nz\n")
    Path("numbered.txt").write_text("2 y\n1 x\n3 z\n")
    rows = "".join(f"{n}.mp4,{label}\n" for n, label in enumerate(labels.split()))
    splits = from_list(f"video,label\n{rows}", test_share=1, **options)
    assert ([name for _, name in summary(splits)["test"]], splits.classes) == (
        expected.split(),
        classes.split(),
    )


def test_labels_that_could_count_from_either_are_refused(tmp_path):
    touch(tmp_path, "a.mp4", "b.mp4")
    with pytest.raises(DataError, match="first_label"):
        from_list("a.mp4 1\nb.mp4 2\n", classes=["x", "y", "z"])


@pytest.mark.parametrize("gap", [" ", "\t", ",", ";", "   "])
def test_mmaction2_video_lists(tmp_path, gap):
    touch(tmp_path / "videos", "take 1.mp4", "take 1.mp4 2.mp4", "c.mp4")
    Path("val.txt").write_text(f"c.mp4{gap}1")
    text = f"Training list\ntake 1.mp4{gap}0\r\n\ntake 1.mp4 2.mp4{gap}1 \n"
    assert summary(from_list(text, val_list="val.txt", prefix="videos")) == {
        "train": [("videos/take 1.mp4", "0"), ("videos/take 1.mp4 2.mp4", "1")],
        "val": [],
        "test": [("videos/c.mp4", "1")],
    }


def test_mmaction2_raw_frame_lists(tmp_path):
    frame_folder(tmp_path / "take 1", range(1, 13))
    splits = from_list("take 1 0 12 0\ntake 1 9 2 0\n", test_share=1)
    assert [frame_numbers(record.sources["video"].read()) for record in splits.test] == [
        [*range(12)],
        [9, 10],
    ]
    (record,) = from_list("take 1 11 7\n", test_share=1).test
    assert (record.id, len(record.sources["video"].read()), record.recording) == ("take 1@0-11", 11, None)


def test_all_the_problems_of_a_list_come_together(tmp_path):
    touch(tmp_path, *(f"{name}.mp4" for name in "abcdefg"))
    rows = {
        "gone.mp4,,train,,": ["no label", "gone.mp4 does not exist"],
        "b.mp4,x,later,soon,": ["not 'later'", "not 'soon'"],
        "c.mp4,x,train,2,1": ["not after the start"],
        "d.mp4,x,,,": ["no split"],
        "e.mp4,x,y,train,1,2": ["more cells"],
        "f.mp4,-1,train,,": ["label -1"],
        "a.mp4,y,train,,": ["as y, not as x"],
        "a.mp4,x,test,1,2": ["overlaps"],
        ",x,train,,": ["no path"],
    }
    found = problems(from_list, "\n".join(["video,label,split,start,end", "a.mp4,x,train,,", *rows]))
    assert len(found) == 11
    for line, parts in enumerate(rows.values(), 3):
        assert all(any(p.startswith(f"list.csv, line {line}") and part in p for p in found) for part in parts)


def test_bad_lines_without_a_header(tmp_path):
    touch(tmp_path, "a.mp4", "b.mp4", "c.mp4")
    found = problems(from_list, "gone.mp4 0\na.mp4 0 1\nb.mp4\nno frames 30 1\nc.mp4,x,train\n")
    parts = ["gone.mp4 does not exist", "one label", "no label", "no frames does not exist", "need a header"]
    assert all(part in problem for part, problem in zip(parts, sorted(found), strict=True))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE.encode("utf-16"), "not UTF-8"),
        (b"Dear reader\n", "not a list"),
        (b"", "has no clips"),
        (b"video,label,Label\n", "two columns"),
    ],
)
def test_a_file_that_is_no_list_is_named(content, message):
    Path("list.csv").write_bytes(content)
    with pytest.raises(DataError, match=f"list.csv.*{message}"):
        ClipList("list.csv").splits(VIDEO)


def test_groups_and_segments_stay_on_one_side(tmp_path):
    touch(tmp_path, *(f"{n}.mp4" for n in range(30)))
    for seed in range(20):
        rng = np.random.default_rng(seed)
        rows = [
            (
                f"{rng.integers(30)}.mp4",
                f"c{rng.integers(3)}",
                rng.choice([f"p{rng.integers(9)}", *[""] * 5]),
                n,
            )
            for n in range(60)
        ]
        lines = [f"{video},{label},{group},{n},{n + 1}" for video, label, group, n in rows]
        splits = from_list("\n".join(["video,label,group,start,end", *lines]), seed=seed)
        held = {record.sources["video"].start for record in splits.test}
        train, test = ({v for r in rows for v in (r[0], r[2]) if (r[3] in held) == side} for side in (0, 1))
        assert train & test <= {""}
        assert {record.label for record in splits.train} == {r.label for r in splits.test} == {0, 1, 2}
        backwards = from_list("\n".join(["video,label,group,start,end", *lines[::-1]]), seed=seed)
        assert summary(backwards) == summary(splits)


def test_given_splits_may_divide_a_recording_but_are_told(tmp_path):
    touch(tmp_path, "a.mp4")
    splits = from_list("video,label,split,start,end\na.mp4,x,train,0,1\na.mp4,y,test,1,\n")
    assert "divide a group or a recording" in splits.notes[0]


@pytest.mark.parametrize(
    ("start", "end"), [("0.4", "1"), ("0,4", "1,0"), ("0:00.4", "00:00:01"), (".4s", "1 s")]
)
def test_segments_of_a_video_one_frame_longer_than_its_skeleton(tmp_path, start, end):
    counting_video(tmp_path / "a.mp4", 50)
    poses = figure(49)
    poses[:12] = 0
    save(tmp_path / "a.npy", poses)
    text = f"video;skeleton;label;start;end\na.mp4;a.npy;x;{start};{end}\na.mp4;a.npy;y;1.8;\n"
    first, last = (record.sources for record in from_list(text, BOTH, test_share=1).test)
    assert frame_numbers(first["video"].read()) == [*range(10, 25)]
    np.testing.assert_array_equal(first["skeleton"].read().joints[:, 0], poses[12:25])
    assert (len(last["video"].read()), len(last["skeleton"].read())) == (5, 4)


def test_segments_without_a_video_need_a_frame_rate(tmp_path):
    poses = np.load(pose_file(tmp_path / "a.npy"))
    frame_folder(tmp_path / "frames", range(10))
    text = "video,skeleton,label,start,end\nframes,a.npy,x,0.3,0.7\nframes,a.npy,x,50,60\n"
    assert all("dataset.fps" in problem for problem in problems(from_list, text, BOTH))
    inside, beyond = (record.sources for record in from_list(text, BOTH, fps=10, test_share=1).test)
    assert frame_numbers(inside["video"].read()) == [3, 4, 5, 6]
    np.testing.assert_array_equal(inside["skeleton"].read().joints[:, 0], poses[3:7])
    with pytest.raises(DataError, match=r"from 50 s to 60 s.*ends at 2 s"):
        beyond["skeleton"].read()


def test_a_folder_trains_and_its_model_predicts_without_it(clips, tmp_path):
    for label, wave in [("rest", 0.0), ("wave", 0.8)]:
        for take in range(5):
            people = [
                figure(x=300 * n, size=50 + 40 * take, wave=wave, seed=take) for n in range(1, take + 2)
            ]
            JSON_WRITERS["ultralytics"](clips / label / str(take), [[], *np.stack(people, axis=1)])
    actiontk.train(str(clips), work_dir="run", epochs=1, device="cpu")
    moved = clips.rename(tmp_path / "moved")
    scores = np.load(next(Path("run").glob("*/scores.npz")))
    predictor = actiontk.load("run", device="cpu")
    for name, expected in zip(scores["ids"], scores["probabilities"], strict=True):
        assert predictor.predict(moved / f"{name}.JSON").score == pytest.approx(expected.max(), abs=1e-5)


def two_classes():
    for name in ("a/anna/1", "a/ben/2", "b/anna/3", "b/ben/4"):
        (path := Path(f"clips/{name}.mp4")).parent.mkdir(parents=True)
        path.write_text(name)
    return sorted(map(str, Path("clips").rglob("*.mp4")))


def test_an_open_quote_loses_no_row_but_a_note_may_have_several_lines():
    rows = [f"{path},{path[6]}," for path in two_classes()]
    text = "\n".join(["video,label,notes", rows[0] + "NOTE", *rows[1:]])
    assert len(sources(from_list(text.replace("NOTE", '"dark,\nand, also, blurry"')), "video")) == 4
    with pytest.raises(DataError, match=r"clips/a/ben/2.mp4.*quote left open"):
        from_list(text.replace("NOTE", '"blurry'))


@pytest.mark.parametrize(
    ("first", "row", "message"),
    [
        ("clips/a/gone 0", "{} 1", "gone does not exist"),
        ("video_name,tag,split", "{},a,train", "no column named label. Its columns are 'video_name', 'tag'"),
        ("clips/a/anna/1.mp4 a train", "{} b test", "ends in a split's name"),
    ],
)
def test_lists_that_would_be_misread_are_refused(first, row, message):
    with pytest.raises(DataError, match=message):
        from_list("\n".join([first, *map(row.format, two_classes()[1:])]))


def test_a_group_may_be_a_folder():
    text, options = (
        "\n".join(f"{path} {path[6]}" for path in two_classes()),
        dict(group="anna|ben", test_groups="ben"),
    )
    for splits in (from_folder(**options), from_list(text, **options)):
        assert [["ben" in record.id for record in part] for part in (splits.train, splits.test)] == [
            [0, 0],
            [1, 1],
        ]
