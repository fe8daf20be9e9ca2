"""``predict``, its timeline and the sliding window, with a trained two-stream model."""

import csv
import json
import shutil
import subprocess
import sys
import tracemalloc
from dataclasses import astuple, replace

import numpy as np
import pytest
import torch
from PIL import Image

import actiontk
from actiontk import DataError, Scores, SlidingWindow
from actiontk.data.video.track import VideoTrack
from actiontk_zoo.datasets.stick_figures import LAYOUT
from tests.support.helpers import write_video
from tests.support.predict import CLASSES, Easy, perform, train_easy, write_recording
from tests.support.video import ffmpeg, needs_ffmpeg

ORDER, LENGTHS = [2, 0, 1, 0], [40, 35, 50, 30]
BOUNDARIES = np.cumsum([0, *LENGTHS]) / 25


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(actiontk.DATASETS.module_dict, "Easy", Easy)
        yield train_easy(tmp_path_factory.mktemp("easy"))


@pytest.fixture(scope="module")
def models(run):
    return {stream: actiontk.load(run, stream=stream, device="cpu") for stream in (None, "video", "skeleton")}


@pytest.fixture
def clips(run):
    return run.parent / "data" / "test"


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    """Four clips end to end, as a video file and a skeleton file."""
    rng = np.random.default_rng(1)
    parts = zip(*(perform(label, rng, n) for label, n in zip(ORDER, LENGTHS, strict=True)), strict=True)
    return write_recording(tmp_path_factory.mktemp("joined") / "long", *map(np.concatenate, parts))


@pytest.fixture
def unbiased(models, monkeypatch):
    """The video stream, with each class's share of the frames in place of its model."""

    def shares(clip):
        colours = [frame.sum((0, 1)).argmax() for frame in clip.frames]
        return np.bincount(colours, minlength=len(CLASSES)) / len(colours)

    monkeypatch.setattr(models["video"].streams["video"], "probabilities", shares)
    return models["video"]


def assert_found(segments, tolerance):
    assert [item.label for item in segments] == [CLASSES[label] for label in ORDER]
    assert [item.start for item in segments] == pytest.approx(BOUNDARIES[:-1], abs=tolerance)
    assert [item.end for item in segments] == pytest.approx(BOUNDARIES[1:], abs=tolerance)
    assert (segments[0].start, segments[-1].end) == pytest.approx((0, BOUNDARIES[-1]))


@pytest.mark.parametrize("stream", [None, "video", "skeleton"])
def test_test_clips_get_the_probabilities_in_the_score_file(cli, run, clips, stream):
    scores = Scores.load(run / (stream or "") / "scores.npz")
    entries = cli.json("predict", run, clips, *(["--stream", stream] if stream else []))
    assert [entry["input"][:-4] for entry in entries] == [name[:-4] for name in scores.ids]
    for entry, row, label in zip(entries, scores.probabilities, scores.labels, strict=True):
        assert {item["label"]: item["score"] for item in entry["top"]} == pytest.approx(
            dict(zip(CLASSES, row, strict=True)), abs=1e-5
        )
        assert (entry["label"], entry["score"]) == (CLASSES[label], entry["top"][0]["score"])


def test_paths_arrays_clips_and_frame_folders_agree(models, clips, tmp_path):
    video, skeleton = clips / "1/take0.mp4", clips / "1/take0.npy"
    frames, joints = actiontk.read_video(video), np.load(skeleton)
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    expected = models[None].predict(video, skeleton)
    assert (expected.label, expected.top(1)) == ("<script>", [("<script>", expected.score)])
    for inputs in [
        (str(skeleton), str(video)),
        (frames, joints),
        (list(frames), joints[:, None].astype(float)),
        (actiontk.Video(frames), actiontk.Skeleton(np.stack([joints, 0 * joints], 1), LAYOUT)),
        (tmp_path, skeleton),
    ]:
        assert np.array_equal(models[None].predict(*inputs).probabilities, expected.probabilities)
    assert models["video"].predict(video).probabilities == pytest.approx(expected.streams["video"], abs=1e-6)


def test_a_skeleton_array_is_cleaned_as_its_file_is(models):
    joints = perform(1, np.random.default_rng(0))[1]
    joints[:3], joints[5:20, 4] = 0, np.nan
    np.save("lost.npy", joints)
    expected = models["skeleton"].predict("lost.npy")
    assert np.array_equal(models["skeleton"].predict(joints).probabilities, expected.probabilities)
    window = SlidingWindow(models["skeleton"], window=1)
    assert not any(window.push(pose) for pose in joints)
    assert np.array_equal(window.latest.probabilities, expected.probabilities)


def test_one_frame_is_enough(models, tmp_path):
    video, joints = perform(2, np.random.default_rng(0), frames=1)
    assert models[None].predict(*write_recording(tmp_path / "a", video, joints)).label == CLASSES[2]
    (segment,) = SlidingWindow(models["video"], fps=25).scan(tmp_path / "a.mp4")
    assert astuple(segment)[:3] == (0, 0.04, CLASSES[2])


def test_a_checkpoint_alone_labels_clips_without_its_data_set(cli, run, clips, monkeypatch):
    shutil.copy(next(run.glob("video/*.pth")), "model.pth")
    monkeypatch.delitem(actiontk.DATASETS.module_dict, "Easy")
    shutil.copy(clips / "0/take0.mp4", "no suffix")
    assert [entry["label"] for entry in cli.json("predict", "model.pth", clips / "1", "no suffix")] == [
        CLASSES[label] for label in (1, 1, 0)
    ]
    assert "=1+1" in cli("predict", run, clips / "0/take0.npy", "--stream", "skeleton").stdout


def test_bad_files_are_reported_and_the_rest_are_labelled(cli, run, clips, tmp_path):
    folder = shutil.copytree(clips / "2", tmp_path / "mixed")
    (folder / "a.mp4").touch()
    (folder / "b.mp4").write_bytes((folder / "take0.mp4").read_bytes()[:500])
    for stray in [".DS_Store", "._take0.mp4", "notes.txt", "thumbnail.jpg"]:
        (folder / stray).write_bytes(b"\0\5\26\7")
    (folder / "loop").symlink_to(folder)
    (tmp_path / "vacant").mkdir()
    inputs = ["absent.mp4", "mixed", "vacant", "mixed/take0.npy"]
    result = cli("predict", run / "video", *inputs, "--json", "-o", "out.json", status=1)
    entries = json.loads(result.stdout)
    assert entries == json.loads((tmp_path / "out.json").read_text())
    assert [entry["label"] for entry in entries] == [None] * 3 + [CLASSES[2]] * 2 + [None] * 2
    causes = ["No such file", "is empty", "is truncated", "has no clip", "this model reads video"]
    for entry, cause in zip([entry for entry in entries if not entry["label"]], causes, strict=True):
        assert (
            entry["input"] in entry["error"] and cause in entry["error"] and entry["error"] in result.stderr
        )
    assert "5 of 7 inputs failed" in result.stderr


def test_pairing(cli, run, clips, tmp_path):
    for kind in ("mp4", "npy"):
        shutil.copytree(
            clips, tmp_path / kind, ignore=lambda _, names, kind=kind: [n for n in names if kind in n]
        )
    entries = cli.json("predict", run, "npy", "mp4")
    assert [[name[4:-4] for name in entry["files"]] for entry in entries] == [
        [f"{label}/take{take}"] * 2 for label, take in np.ndindex(3, 2)
    ]
    assert len(cli.json("predict", run, clips / "0/take0.mp4", clips / "0/take1.npy")) == 1
    alone = cli("predict", run, clips / "0/take0.mp4", status=1).stderr
    assert "take0.mp4 has no skeleton of the same name" in alone and "--stream video" in alone


def test_inputs_that_do_not_suit_the_model(models):
    video, joints = perform(0, np.random.default_rng(0))
    for stream, given, cause in [
        (None, video, "reads one skeleton and one video, but was given video"),
        ("video", video / 255, "uint8"),
        ("video", video[0], "frames x height x width x 3"),
        ("skeleton", joints[:, :12], "13 joints"),
        ("skeleton", joints[..., :2], "2x16x13x2, and the model was built for 2x16x13x3"),
        ("skeleton", 0 * joints, "nobody is seen"),
        (
            "skeleton",
            actiontk.Skeleton(joints[:, None], replace(LAYOUT, name="x")),
            "layout 'stick13', not 'x'",
        ),
    ]:
        with pytest.raises(DataError, match=cause):
            models[stream].predict(given)


@pytest.mark.parametrize("stream", [None, "video", "skeleton"])
def test_the_timeline_of_joined_clips_finds_actions_and_boundaries(cli, run, joined, stream):
    options = ["--stream", stream, "--fps", 25] if stream else []
    (entry,) = cli.json("predict", run, joined[0].parent, "--timeline", "--window", 1, *options)
    assert_found([actiontk.Segment(**item) for item in entry["segments"]], 0.25 if stream == "video" else 0.4)


def test_with_an_unbiased_model_the_boundaries_are_within_a_stride(unbiased, joined):
    assert_found(SlidingWindow(unbiased, window=1, stride=0.12).scan(joined[0]), 0.12)


def test_live_frames_give_the_timeline_of_the_file(models, joined, monkeypatch):
    decoded, pictures = [], VideoTrack._pictures
    monkeypatch.setattr(
        VideoTrack,
        "_pictures",
        lambda self: (decoded.append(1) or item for item in pictures(self)),
    )
    window = SlidingWindow(models[None], window=1, stride=0.2, fps=25)
    expected = window.scan(*joined)
    assert len(decoded) == sum(LENGTHS)
    segments, reused = [], np.zeros((13, 3), np.float32)
    for number, (frame, pose) in enumerate(
        zip(actiontk.read_video(joined[0]), np.load(joined[1]), strict=True)
    ):
        reused[:] = pose
        segments += window.push(frame, reused)
        assert (window.latest is None) == (number < 24)
    assert len(segments) >= 2 and window.latest.label == CLASSES[ORDER[-1]]
    segments += window.flush()
    assert [astuple(item) for item in segments] == [pytest.approx(astuple(item)) for item in expected]
    assert window.flush() == []


def test_live_times_may_be_uneven_and_have_gaps(unbiased):
    window, rng = SlidingWindow(unbiased, window=1), np.random.default_rng(0)
    segments = []
    for label, start in [(0, 1000), (1, 1002), (1, 1010)]:
        times = start + np.sort(rng.uniform(0, 2, 30))
        for frame, time in zip(perform(label, rng)[0], times, strict=True):
            segments += window.push(frame, time=time)
    with pytest.raises(DataError, match="in order of time"):
        window.push(frame, time=5)
    segments += window.flush()
    assert [item.label for item in segments] == [CLASSES[0], CLASSES[1], CLASSES[1]]
    spans = np.array([(item.start, item.end) for item in segments]) - 1000
    assert spans == pytest.approx(np.array([(0, 2), (2, 4), (10, 12)]), abs=0.3)


def test_no_action_below_the_threshold_or_while_nobody_is_seen(cli, run, models, joined):
    result = cli("predict", run / "video", joined[0], "--timeline", "--threshold", 1, "--stride", 2)
    assert "(no action)" in result.stdout
    window, rng = SlidingWindow(models["skeleton"], window=1, fps=25), np.random.default_rng(0)
    second_slot = [np.stack([0 * pose, pose]) for pose in perform(1, rng, 50)[1]]
    poses = [*np.zeros((50, 13, 3)), *perform(0, rng, 50)[1], *np.zeros((75, 0, 13, 3)), *second_slot]
    live = [item for pose in poses for item in window.push(pose)] + window.flush()
    np.save("gaps.npy", [pose.reshape(-1, 13, 3).sum(0) for pose in poses])
    for segments in (live, window.scan("gaps.npy")):
        assert [item.label for item in segments] == CLASSES[:2]
        assert [time for item in segments for time in astuple(item)[:2]] == pytest.approx(
            [2, 4, 7, 9], abs=0.2
        )


def test_a_skeleton_may_be_a_frame_short_but_no_more(models, joined):
    window, joints = SlidingWindow(models[None], window=1, stride=0.5), np.load(joined[1])
    assert window.scan(joined[0], joints[:-1])[-1].end == pytest.approx(BOUNDARIES[-1] - 0.04)
    with pytest.raises(DataError, match=r"long\.mp4.*the skeleton ends early, after 20 frames"):
        window.scan(joined[0], joints[:20])


def test_memory_does_not_grow_with_the_recording(models, tmp_path):
    window, peaks = SlidingWindow(models["video"], window=4, stride=4), []
    for frames in (150, 150, 900):
        path = write_video(tmp_path / "long.mp4", perform(0, np.random.default_rng(0), frames)[0])
        tracemalloc.start()
        window.scan(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_class_names_and_paths_stay_text_in_csv(cli, run, clips, joined, tmp_path):
    shutil.copy(clips / "0/take0.mp4", "@a.mp4")
    cli("predict", run / "video", "@a.mp4", clips / "1/take0.mp4", "absent.mp4", "-o", "clips.csv", status=1)
    cli("predict", run / "video", joined[0], "--timeline", "--window", 1, "-o", "times.CSV")
    labels, times = (
        list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))
        for name in ("clips.csv", "times.CSV")
    )
    assert [row["label"] for row in labels] == ["'=1+1", "<script>", ""]
    assert labels[0]["input"] == "'@a.mp4" and "No such file" in labels[2]["error"]
    assert [row["label"] for row in times] == [CLASSES[2], "'=1+1", "<script>", "'=1+1"]
    assert [float(row["end"]) for row in times] == pytest.approx(BOUNDARIES[1:], abs=0.25)


@needs_ffmpeg
@pytest.mark.parametrize("name", ["out.srt", "out.vtt"])
def test_a_player_shows_class_names_as_text(cli, run, joined, name):
    arguments = [
        "predict",
        run / "video",
        joined[0],
        "--timeline",
        "--window",
        1,
        "--stride",
        0.5,
        "-o",
        name,
    ]
    (entry,) = cli.json(*arguments)
    script = ffmpeg("-i", name, "-f", "ass", "-").decode()
    cues = [line.split(",", 9) for line in script.splitlines() if line.startswith("Dialogue")]
    assert [float(cue[2][5:]) for cue in cues] == pytest.approx(
        [s["end"] for s in entry["segments"]], abs=0.01
    )
    assert [cue[9].replace("\u2060", "").partition(" ")[0] for cue in cues] == [
        "café,",
        "=1+1",
        "<script>",
        "=1+1",
    ]
    assert "{\\an8}" not in script.replace("\\{", "")
    assert "exists" in cli.error(*arguments)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--window", 1], "add --timeline"),
        (["-o", "a.srt"], "Subtitles need --timeline"),
        (["--timeline", "-o", "a.srt"], "one recording, and there are 6"),
        (["--timeline", "--window", 2, "--stride", 3], "stride <= window"),
        (["--stream", "vidoe"], "Did you mean 'video'"),
    ],
)
def test_mistaken_options(cli, run, clips, options, cause):
    assert cause in cli.error("predict", run, clips, *options)


def test_preprocess_gives_the_networks_input_and_embed_the_classifiers(models, clips):
    stream, video = models["video"].streams["video"], clips / "1/take0.mp4"
    views, embedding = models["video"].preprocess(video)["video"], models["video"].embed(video)["video"]
    assert views.shape == (4, 8, 16, 16, 3) and views.dtype == np.uint8
    with torch.no_grad():
        logits = stream.network.model(torch.from_numpy(views))
        from_embedding = stream.network.model.cls_head.classifier(torch.from_numpy(embedding))
    assert logits.softmax(-1).mean(0).numpy() == pytest.approx(models["video"].predict(video).probabilities)
    assert from_embedding.numpy() == pytest.approx(logits.mean(0).numpy(), abs=1e-4)


def test_predicting_is_a_quiet_guest_in_its_process(run, clips):
    code = "import actiontk, sys; print(actiontk.load(sys.argv[1]).predict(sys.argv[2]).label, *sys.modules)"
    command = [sys.executable, "-c", code, run / "video", clips / "0/take0.mp4"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    label, *modules = done.stdout.split()
    assert label == CLASSES[0] and done.stderr == ""
    assert not {"mmengine", "transformers", "actiontk.models.allocator"} & set(modules)


def test_the_timeline_of_real_skeletons(real_data, tmp_path):
    """Odd subjects train a model of five actions; each even subject's clips are then joined."""
    actions, folder = [4, 12, 13, 22, 27], tmp_path / "data"
    folder.mkdir()
    for path in (path for action in actions for path in real_data.glob(f"utd-mhad/Skeleton/a{action}_*")):
        (folder / path.name).symlink_to(path.resolve())
    config = dict(  # A linear model, whose result does not depend on a machine's rounding.
        _base_=["recipe_features"],
        dataset=dict(type="UTDMHAD"),
        model=dict(backbone=dict(type="PoseDescriptors")),
        train_pipeline=[dict(type="UniformSample", frames=32, min_span=0.4)],
        test_pipeline=[dict(type="UniformSample", frames=32)],
        precision="fp32",
    )
    actiontk.train(config, data_root=folder, work_dir="run", seed=2, device="cpu")
    window = SlidingWindow(actiontk.load("run"), window=1.5)
    names, right, errors = ["clap", "bowling", "boxing", "jog", "squat"], [], []
    for subject in (2, 4, 6, 8):
        paths = [folder / f"a{action}_s{subject}_t1_skeleton.mat" for action in actions]
        parts = [window.predictor.finder.open(path).source.read().joints for path in paths]
        segments = window.scan(np.concatenate(parts))
        for frame, name in enumerate(np.repeat(names, [*map(len, parts)])):
            right.append(any(item.start <= frame / 30 < item.end for item in segments if item.label == name))
        ends = {item.label: item.end for item in reversed(segments)}
        errors += list(np.cumsum([*map(len, parts)]) / 30 - [ends.get(name, np.inf) for name in names])
    assert np.mean(right) >= 0.8
    assert np.mean(np.abs(errors) <= 0.75) >= 0.8
