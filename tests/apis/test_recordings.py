"""Training on whole recordings, and the figures of a model's timelines."""

import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import actiontk
from actiontk import SlidingWindow
from actiontk.apis.stream_data import list_splits, open_split_data
from actiontk.config.stream_spec import StreamSpec
from actiontk.data.moments import UNLABELLED
from actiontk.inference.recording import instants
from actiontk.loading.window_dataset import Annotation, _shuffled
from actiontk.runs.run import Run
from actiontk_zoo.datasets.stick_figures import LAYOUT
from tests.support.blobs import CORNERS, FPS, BlobPose, film
from tests.support.helpers import write_video
from tests.support.predict import perform

SCRIPT = [("idle", 30), ("upwards", 14), ("idle", 90), ("upwards", 25), ("across", 16), ("idle", 8)]
FIGURES = {"f1_10", "f1_25", "f1_50", "edit", "frame_accuracy", "false_alarms_per_hour"}


def spans(segments):
    return [time for segment in segments for time in (segment.start, segment.end)]


def test_train_and_test_score_the_test_recordings(cli, blob_run):
    timeline = json.loads((blob_run / "metrics.json").read_text())["timeline"]
    assert timeline["recordings"] == 2 and timeline["f1_50"] == 1 and timeline["frame_accuracy"] > 0.9
    assert [len(recording["true"]) for recording in timeline["worst"]] == [6, 6]
    assert cli.json("test", blob_run)["timeline"] == timeline
    assert "F1@50" in cli("test", blob_run, "--stream", "clip").stdout


def test_a_new_order_of_actions_is_found_and_idle_time_is_left_out(blob_run):
    frames, true = film(SCRIPT, np.random.default_rng(1))
    window, before = SlidingWindow(actiontk.load(blob_run)), BlobPose.calls
    segments = window.scan(write_video(Path("new.mp4"), frames, rate=FPS))
    assert BlobPose.calls - before == len(frames)
    assert [segment.label for segment in segments] == [label for *_, label in true]
    assert spans(segments) == pytest.approx([time for item in true for time in item[:2]], abs=0.3)
    live = [item for number, frame in enumerate(frames) for item in window.push(frame, time=number / FPS)]
    assert len(live) >= 1 and spans(live + window.flush()) == pytest.approx(spans(segments), abs=0.11)


def test_the_window_is_as_long_as_a_training_clip_unless_it_is_given(blob_run):
    rows = (blob_run.parent / "data/segments.csv").read_text().splitlines()[1:37]
    seconds = np.median([float(row.split(",")[-1]) - float(row.split(",")[-2]) for row in rows])
    model = actiontk.load(blob_run, stream="clip")
    assert SlidingWindow(model).window == pytest.approx(seconds)
    assert SlidingWindow(model, window=5).window == 5


def test_nothing_is_found_in_a_gap_between_live_frames(blob_run):
    frames, _ = film([("across", 20)], np.random.default_rng(0))
    window = SlidingWindow(actiontk.load(blob_run))
    times = [start + number / FPS for start in (0, 500) for number in range(20)]
    found = [
        item
        for frame, time in zip([*frames] * 2, times, strict=True)
        for item in window.push(frame, time=time)
    ]
    assert spans(found + window.flush()) == pytest.approx([0, 2, 500, 502], abs=0.3)


def test_memory_does_not_grow_with_the_recording(blob_run):
    window, peaks = SlidingWindow(actiontk.load(blob_run)), []
    frames, _ = film(SCRIPT, np.random.default_rng(0))
    for repeats in (1, 1, 5):
        tracemalloc.start()
        for frame in [*frames] * repeats:
            window.push(frame, time=window.time and window.time - 1 / window.fps + 1 / FPS)
        window.flush()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_a_recording_with_a_training_segment_gets_no_timeline(cli, blob_run):
    data = shutil.copytree(blob_run.parent / "data", Path("data"))
    rows = (data / "segments.csv").read_text().splitlines()
    (data / "segments.csv").write_text("\n".join([*rows[:-1], rows[-1].replace("test", "train")]))
    metrics = cli.json("test", blob_run, "--data-root", data / "segments.csv")
    assert metrics["timeline"]["recordings"] == 1
    assert any("get no timeline: 7.mp4" in note for note in metrics["notes"])


@pytest.mark.parametrize("gaps", ["idle", "unlabelled"])
def test_a_list_of_skeleton_segments_gets_a_timeline_stream_by_default(gaps):
    rng, rows = np.random.default_rng(0), ["skeleton,label,split,start,end"]
    for number, split in enumerate(["train", "train", "test"]):
        np.save(f"{number}.npy", np.concatenate([perform(label, rng)[1] for label in (0, 2, 1)]))
        rows += [f"{number}.npy,{label},{split},{start},{start + 1}" for label, start in [("a", 0), ("b", 2)]]
    Path("list.csv").write_text("\n".join(rows))
    options = {"dataset.layout": list(LAYOUT.bones), "dataset.fps": 30, "gaps": gaps}
    metrics = actiontk.train("list.csv", epochs=1, device="cpu", cfg_options=options).metrics
    assert (
        list(metrics["streams"]) == ["skeleton", "skeleton_timeline"] and metrics["timeline"].keys() > FIGURES
    )
    assert metrics["timeline"]["worst"][0]["seconds"] == pytest.approx(3 if gaps == "idle" else 2)
    assert "streams" not in actiontk.compose(
        base="list.csv", cfg_options=options | {"model.backbone.width": 12}
    )


def test_a_fold_never_sees_the_labels_of_the_segments_that_it_holds_out(blob_run):
    spec = StreamSpec(Run.open(blob_run).checkpoints["moments"].meta.config)
    train = open_split_data({"moments": (spec, list_splits({"moments": spec})["moments"])})["moments"][
        "train"
    ]
    across = train.subset([row for row, record in enumerate(train.records) if record.label == 0]).samples
    labels = across.collate([across[index, (0, 0)] for index in range(len(across))]).labels
    assert set(labels.unique().tolist()) == {UNLABELLED, 0, 2}


def test_a_skeleton_at_its_own_rate_is_paired_with_the_video_by_time():
    video = actiontk.Video(np.zeros((12, 2, 2, 3), np.uint8), np.arange(12) / 10)
    joints = np.arange(1, 5, dtype=np.float32)[:, None, None, None] * np.ones((1, 3, 2), np.float32)
    skeleton = actiontk.Skeleton(joints, CORNERS, times=np.arange(4) / 5 + 0.01)
    paired = [
        frames["skeleton"].joints.max() for _, frames in instants({"video": video, "skeleton": skeleton})
    ]
    assert paired == [1, 1, 2, 2, 3, 3, 4, 4, 4, 0, 0, 0]


@pytest.mark.parametrize("seed", range(20))
def test_a_shuffled_window_plays_whole_pieces_and_is_centred_on_its_own(seed):
    rng = np.random.default_rng(seed)
    edges = np.sort(rng.uniform(0, 50, (6, 2)).ravel()).reshape(6, 2)
    annotation = Annotation(edges[:, 0], edges[:, 1], np.arange(6), UNLABELLED, (0, 50))
    own, offsets = int(rng.integers(6)), np.linspace(-20, 20, 801)
    times = _shuffled(*annotation.pieces(1.0), own, offsets, rng)
    assert edges[own, 0] - 1 <= times[400] <= edges[own, 1] + 1
    steps = np.diff(times)
    assert np.sum(~np.isclose(steps, 0.05) & ~np.isclose(steps, 0)) <= 7  # Five joins and two ends.
    inside = (edges[:, 0] <= times[:, None]) & (times[:, None] < edges[:, 1])
    assert np.array_equal(annotation.labels_at(times), np.where(inside.any(1), inside.argmax(1), UNLABELLED))
