import base64
import json
import re
import shutil

import cv2
import numpy as np
import pytest
from sklearn import metrics as reference

import actiontk
from actiontk import Layout, Scores, Skeleton, Video
from actiontk.report.charts import Axis
from actiontk.report.previews import preview
from actiontk.report.privacy import mentions_folder, without_folders
from tests.support.helpers import numbered_frames, write_video
from tests.support.report import Page, random_scores, write_fused_run, write_run

CLASSES = ["walk", "run", "jump"]


def report(*runs, **options):
    return Page(actiontk.write_report(runs, "report.html", **options))


def frames_of(film):
    jpeg = np.frombuffer(base64.b64decode(film["strip"].partition(",")[2]), np.uint8)
    return np.stack(np.split(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), film["frames"]))


@pytest.fixture(scope="module")
def fused_page(tiny_run, tmp_path_factory):
    return actiontk.write_report(tiny_run, tmp_path_factory.mktemp("report") / "report.html", mistakes=3)


def test_figures_agree_with_scikit_learn(tmp_path):
    scores = random_scores(90, CLASSES, skill=1)
    page, predicted = report(write_run(tmp_path / "run", scores)), scores.probabilities.argmax(1)
    precision, recall, f1, clips = reference.precision_recall_fscore_support(scores.labels, predicted)
    ap = reference.average_precision_score(np.eye(3)[scores.labels], scores.probabilities, average=None)
    assert [row[:6] for row in page.tables["classes"][1:]] == [
        [name, str(clips[k]), *(f"{values[k]:.1%}" for values in (precision, recall, f1, ap))]
        for k, name in enumerate(CLASSES)
    ]
    confusion = reference.confusion_matrix(scores.labels, predicted)
    (counts,) = page.data("counts")
    assert [[row.get(str(column), 0) for column in range(3)] for row in counts] == confusion.tolist()
    truth, label, clips = page.tables["confusions"][1]
    assert (
        int(clips)
        == confusion[CLASSES.index(truth), CLASSES.index(label)]
        == (confusion * (1 - np.eye(3))).max()
    )
    assert f"<dt>top-1</dt><dd>{reference.accuracy_score(scores.labels, predicted):.1%}" in page.source
    wrong = sorted(
        (-p.max(), clip, (k, p.argmax()))
        for clip, p, k in zip(scores.ids, scores.probabilities, scores.labels, strict=True)
        if p.argmax() != k
    )
    surest_of_each_cell = {cell: clip for _, clip, cell in reversed(wrong)}.values()
    others = [clip for _, clip, _ in wrong if clip not in surest_of_each_cell][:6]
    shown = [clip for _, clip, _ in wrong if clip in [*surest_of_each_cell, *others]]
    assert re.findall("<code>(.*?)</code>", page.source) == shown and len(shown) == 12
    (cells,) = page.data("clips")
    for row, column in np.ndindex(3, 3):
        expected = np.array(scores.ids)[(scores.labels == row) & (predicted == column)]
        assert sorted(name for _, name, _ in cells[f"{row},{column}"]) == expected.tolist()


def test_streams_are_set_against_fusion(tiny_run, fused_page):
    def right(path):
        scores = Scores.load(path)
        return set(np.array(scores.ids)[scores.probabilities.argmax(1) == scores.labels])

    page, fused = Page(fused_page), right(tiny_run / "scores.npz")
    _, total, *streams = page.tables["streams"]
    assert [row[0] for row in streams] == ["skeleton", "video"]
    for name, top1, *_, fixes, breaks in streams:
        own = right(tiny_run / name / "scores.npz")
        assert (top1, int(fixes), int(breaks.lstrip("\N{MINUS SIGN}"))) == (
            f"{len(own) / 16:.1%}",
            len(fused - own),
            len(own - fused),
        )
    assert total[:2] == ["fused", f"{len(fused) / 16:.1%}"]
    shown = re.findall("<code>(.*?)</code>", page.source)
    assert len(shown) == 3 * 3
    assert ["strip" in clip for clip in page.data("preview")] == [True, False] * len(set(shown))
    assert "This data is synthetic." in page.source and "Training loss" in page.source


def test_a_perfect_result_shows_what_fusion_corrected(tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    scores = Scores.load(run / "scores.npz")
    Scores(scores.ids, scores.labels, scores.classes, np.eye(8)[scores.labels]).save(run / "scores.npz")
    source = report(run, mistakes=2).source
    fused, *streams = source.split('<div class="view"')[1:]
    assert "0 wrong in 16 clips" in fused and '<figure class="mistake"' not in fused
    assert "Every class has a perfect curve" in fused and 'class="series0"' not in fused
    for stream in streams:
        assert stream.count("</b> taken for") == stream.count('fused: <span class="good">') == 2


def test_without_mistakes_the_page_names_no_clip_but_keeps_the_notes(tiny_run):
    source = report(tiny_run, mistakes=0).source
    assert "This data is synthetic." in source
    assert not [clip for clip in Scores.load(tiny_run / "scores.npz").ids if clip in source]


def test_caveats_folds_and_doubtful_labels_are_shown(tmp_path):
    scores = random_scores(30, CLASSES)
    scores = Scores(scores.ids, scores.labels % 2, CLASSES, scores.probabilities)
    details = {
        "data": dict(left_out=dict(trained=7), untrained_classes=["run"], people_held_out=False),
        "notes": ["KTH: Two clips are short.", "KTH: Ignored /home/alice/a.txt."],
        "result": dict(top1_std=0.125),
        "runs": [dict(top1=0.5, top1_interval=[0.25, 0.75], clips=clips) for clips in (14, 16)],
        "likely_wrong_labels": [
            dict(id="a<b", label="walk", predicted="run", label_score=0.01, predicted_score=0.9)
        ],
    }
    page = report(write_run(tmp_path / "run", scores, details=details))
    for text in [
        "test clips: jump",
        "training clips: run",
        "7 clips",
        "people may have been seen",
        "12.5 points",
    ]:
        assert text in page.source
    assert page.tables["repeats"][1:] == [
        ["1", "50.0%", "25.0% to 75.0%", "14"],
        ["2", "50.0%", "25.0% to 75.0%", "16"],
    ]
    low, high = json.loads((tmp_path / "run/metrics.json").read_text())["result"]["top1_interval"]
    assert f"{low:.1%} to {high:.1%}" in page.source
    assert "looks like <b>run</b></span> 90.0%" in page.source and "<code>a&lt;b</code>" in page.source
    assert "DenseNet3D on KTH (kth)" in page.source
    assert "<p>Two clips are short.</p>" in page.source and "alice" not in page.source


def test_a_timeline_is_drawn_to_scale_in_the_colours_of_its_labels(tmp_path):
    def segments(*parts):
        return [dict(start=start, end=end, label=label, score=1.0) for start, end, label in parts]

    worst = dict(
        id="/home/alice/day1.mp4",
        seconds=20.0,
        true=segments((0, 5, "<b>walk"), (10, 20, "run")),
        predicted=segments((1, 12, "run")),
    )
    figures = dict(f1_10=0.9, f1_25=0.8, f1_50=0.7, edit=0.6, frame_accuracy=0.5, false_alarms_per_hour=12.34)
    details = dict(timeline=figures | dict(recordings=1, worst=[worst]))
    run = write_run(tmp_path / "run", random_scores(9, CLASSES), details=details)
    page = report(run)
    assert page.tables["timeline"][1] == ["90.0%", "80.0%", "70.0%", "60.0%", "50.0%", "12.3"]
    walk, true_run, predicted_run = re.findall(r"--hue:(\d+);left:([\d.]+)%;width:([\d.]+)%", page.source)
    assert (true_run[1:], predicted_run[1:]) == (("50.00", "50.00"), ("5.00", "55.00"))
    assert true_run[0] == predicted_run[0] != walk[0]
    assert "day1.mp4" in page.source and "alice" not in page.source and "<b>walk" not in page.source
    assert "day1" not in report(run, mistakes=0).source


def test_a_stream_with_an_extractor_shows_its_video(tmp_path):
    dataset = dict(type="StickFigures")
    splits = actiontk.DATASETS.build(dataset).splits({"video"})
    record = splits.test[0]
    wrong = np.roll(np.eye(len(splits.classes))[[record.label]], 1)
    scores = Scores([record.id], np.array([record.label]), splits.classes, wrong)
    model = dict(backbone=dict(type="STGCN"), cls_head=dict(type="AverageHead"))
    page = report(
        write_run(tmp_path / "run", scores, dataset=dataset, model=model, extractor=dict(type="BlazePose"))
    )
    (film,) = page.data("preview")
    assert (
        np.abs(frames_of(film)[0] - next(iter(record.sources["video"].read().frames)).astype(int)).mean() < 8
    )
    assert "BlazePose → STGCN on StickFigures" in page.source


def test_the_page_refers_to_nothing_outside_itself(fused_page, tiny_run):
    page = Page(fused_page)
    assert not [attrs for _, attrs in page.tags if attrs.keys() & {"src", "href"}]
    assert not re.search(r"https?:|url\(|@import", page.source)
    assert str(tiny_run.parent) not in page.source


def test_clips_come_from_the_data_wherever_it_is_now(tmp_path, capsys):
    data = tmp_path / "private data"
    for label, name in enumerate(CLASSES[:2]):
        for split in ("train", "test"):
            write_video(
                data / split / name / f"{split}{label}.mp4",
                numbered_frames(10) + np.uint8(100 * label + 20 * len(split)),
            )
    dataset = dict(type="ClipFolder", root=str(data))
    splits = actiontk.DATASETS.build(dataset).splits({"video"})
    labels = np.array([record.label for record in splits.test])
    scores = Scores(
        [record.id for record in splits.test],
        labels,
        splits.classes,
        np.array([[0.1, 0.9], [0.8, 0.2]])[labels],
    )
    run = write_run(tmp_path / "run", scores, dataset=dataset)
    first, second = (splits.test[row].sources["video"].path for row in np.argsort(labels))
    for film, path in zip(report(run).data("preview"), (first, second), strict=True):
        np.testing.assert_allclose(frames_of(film), actiontk.read_video(path), atol=4)

    first.write_bytes(b"no longer a video")
    page = report(run)
    assert len(page.data("preview")) == 1 and "This clip could not be read" in page.source
    assert first.name in capsys.readouterr().err and str(tmp_path) not in page.source

    moved = data.rename(tmp_path / "moved")
    page = report(run)
    assert not page.data("preview") and "the data was no longer there" in page.source
    assert str(data) in capsys.readouterr().err and str(tmp_path) not in page.source
    assert len(report(run, data_root=moved).data("preview")) == 1
    assert not report(run, data_root=moved, mistakes=0).data("preview")


def test_a_missing_plugin_costs_only_the_clips(tmp_path, capsys):
    run = write_run(tmp_path / "run", random_scores(30, CLASSES), dataset=dict(type="Gone"))
    assert len(report(run).tables["classes"]) == 4
    assert "No dataset named 'Gone'" in capsys.readouterr().err


def test_no_folder_or_credential_is_given_away(tmp_path):
    folders = ["/home/alice/clips/", "C:\\Users\\alice\\", "../../alice/", "~alice/", "\\\\alice\\share\\"]
    run = write_run(
        tmp_path / "alice" / "run",
        random_scores(5, CLASSES, skill=-9, ids=[f"{folder}{k}.mp4" for k, folder in enumerate(folders)]),
        dataset=dict(type="KTH", root="/home/alice/my data"),
        load_from="/home/alice/first.pth",
        visualizer=dict(api_key="alice"),
    )
    source = report(run).source
    assert "alice" not in source and all(f"{k}.mp4" in source for k in range(5)) and "my data" in source
    assert without_folders("walk/ira.avi") == "walk/ira.avi"
    assert mentions_folder("Ignored 3 files in /home/alice.") and mentions_folder("(C:\\data)")
    assert not mentions_folder("40 train / 16 test clips, such as walk/ira.avi.")


def test_curves_are_drawn_to_scale_and_survive_a_diverged_epoch(tmp_path):
    history = [dict(epoch=k, loss=loss, lr=0.0) for k, loss in enumerate([4, float("nan"), 2, 1], 1)]
    history[-1]["val_top1"] = 0.5
    page = report(write_run(tmp_path / "run", random_scores(9, CLASSES), history))
    loss, validation, rate = (
        np.array([point.split(",") for point in attrs["points"].split()], float) / (290, 160)
        for attrs in [attrs for tag, attrs in page.tags if tag == "polyline"][:3]
    )
    np.testing.assert_allclose(loss, [(0.25, 0), (0.75, 0.5), (1, 0.75)])
    np.testing.assert_allclose(validation, [(1, 0.5)] * 2)
    assert (rate[:, 1] == 1).all()


def test_axes_are_round_and_reach_the_data():
    for highest in 10 ** np.random.default_rng(0).uniform(-7, 7, 200):
        ticks = Axis.up_to("", highest).ticks
        assert 2 <= len(ticks) <= 7 and ticks[-2] < highest <= ticks[-1] * (1 + 1e-9)
        assert f"{ticks[1]:e}"[:8] in ("1.000000", "2.000000", "5.000000")


@pytest.mark.parametrize("length", [1, 24, 1000])
def test_a_film_strip_spans_the_video(length):
    levels = np.linspace(0, 250, length).astype(np.uint8)
    frames = frames_of(preview(Video([np.full((90, 352, 3), level) for level in levels])))
    assert frames.shape == (min(length, 24), 45, 176, 3)
    np.testing.assert_allclose(frames[:, 22].mean((1, 2)), np.linspace(0, 250, len(frames)), atol=4)


def test_skeletons_stand_upright_without_their_missing_joints():
    layout = Layout.from_chains("three", "head ankle hand", "0-1 0-2", centre=1)
    in_metres, in_pixels = [(1, 2, 3), (1, 0, 3), (np.nan,) * 3], [(50, 10), (50, 90), (0, 0)]
    for pose in in_metres, np.negative(in_metres), in_pixels:
        bodies = np.array([[pose, np.zeros_like(pose)]], np.float32)
        (((head, foot, hand),),) = preview(Skeleton(bodies, layout))["poses"]
        assert (head[:2], foot[:2], hand) == ([100, 0], [100, 200], None)
    assert preview(Skeleton(np.zeros((2, 1, 3, 3), np.float32), layout))["poses"] == [[], []]


def test_runs_are_compared_clip_by_clip(tmp_path):
    def scores(ids, predicted):
        return Scores(list(ids), np.zeros(4, int), CLASSES, np.eye(3)[predicted])

    runs = [
        write_run(tmp_path / "a" / "run", scores("wxyz", [0, 0, 1, 1])),
        write_run(tmp_path / "b" / "run", scores("zyxw", [0, 0, 0, 1])),
        write_run(tmp_path / "other", scores("abcd", [0, 0, 0, 0])),
    ]
    page = report(*runs)
    dash, minus = "\N{EN DASH}", "\N{MINUS SIGN}"
    assert [[row[0].split()[0], row[1], *row[-4:]] for row in page.tables["runs"][1:]] == [
        ["a/run", "50.0%", "", "", "", ""],
        ["b/run", "75.0%", "+25.0", "no (p = 1)", "+2", f"{minus}1"],
        ["other", "100.0%", dash, dash, dash, dash],
    ]
    assert "other was not tested on the same clips as a/run" in page.source
    assert page.tables["classes"][1:] == [["walk", "50.0%", "75.0%", "+25.0", "100.0%", dash]]


def test_a_comparison_marks_an_unfinished_run_and_a_real_difference(tmp_path):
    good, bad = (random_scores(60, CLASSES, skill=skill) for skill in (9, -9))
    unfinished = write_fused_run(tmp_path / "half", dict(first=bad, second=good), good)
    for name in "metrics.json", "second/scores.npz":
        (unfinished / name).unlink()
    _, whole, half = report(write_run(tmp_path / "whole", good), unfinished).tables["runs"]
    assert "unfinished" in half[0] and "unfinished" not in whole[0]
    assert half[-4:-2] == ["\N{MINUS SIGN}100.0", "yes (p < 0.001)"]


def test_a_large_run_gives_a_small_page(tmp_path):
    scores = random_scores(50_000, [f"action {number}" for number in range(120)])
    page = report(write_run(tmp_path / "run", scores))
    assert len(page.tables["classes"]) == 121
    assert sum(sum(row.values()) for row in page.data("counts")[0]) == 50_000
    assert sum(map(len, page.data("clips")[0].values())) == 3000
    assert len(page.source) < 700_000 and len(page.tags) < 4000


def test_one_stream_and_an_unfinished_run(tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    top1 = json.loads((run / "metrics.json").read_text())["streams"]["skeleton"]["top1"]
    for path in run / "skeleton", run / "skeleton" / "epoch_2.pth":
        page = report(path, mistakes=0)
        assert "<h1>run/skeleton</h1>" in page.source and "streams" not in page.tables
    for lacking in run / "metrics.json", run / "video" / "scores.npz":
        lacking.unlink()
        source = report(run, mistakes=0).source
        assert "nothing is fused yet" in source and f"{top1:.1%}</dd>" in source.split("</dl>")[0]
    with pytest.raises(actiontk.DataError, match="has no test scores"):
        report(run / "video" / "epoch_2.pth")


def test_the_command_replaces_only_its_own_pages(cli, tmp_path):
    run = write_run(tmp_path / "run", random_scores(9, CLASSES))
    assert (
        cli.json("report", run)
        == cli.json("report", run)
        == {"report": str(run / "report.html"), "bytes": (run / "report.html").stat().st_size}
    )
    before = (run / "config.py").read_bytes()
    assert "is not a report" in cli.error("report", run, "-o", run / "config.py")
    assert (run / "config.py").read_bytes() == before
    assert "Cannot write" in cli.error("report", run, "-o", run)
    assert "no run at gone" in cli.error("report", "gone")
    assert "is not a run" in cli.error("report", tmp_path)
    assert "only once" in cli.error("report", run, run)
    assert "0 to 500" in cli.error("report", run, "--mistakes", 501)
    (run / "video" / "history.json").write_text("[1, 2")
    assert "history.json is not a training history" in cli.error("report", run)
