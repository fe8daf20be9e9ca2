"""The marks of ``report --why``, read from the page and checked with ``actiontk.load``."""

import json
import re
import shutil

import numpy as np
import pytest

import actiontk
from actiontk import Skeleton, Video
from actiontk.report.parts import Joints, Regions
from actiontk.report.previews import preview
from actiontk.runs.work_dir import WorkDir
from tests.support.cues import (
    CELL,
    CHAIN,
    CLASSES,
    CUE_BODY,
    CUE_JOINT,
    NONE,
    STREAMS,
    CueSkeleton,
    record,
    train_cues,
)

VIEWS = ["fused", *STREAMS]
ESTIMATED = "estimated skeleton of pose"


def galleries(path, views=VIEWS):
    """Return the HTML of each card, by view and clip."""
    parts = path.read_text("utf-8").split('<div class="view"')[1:]
    cards = [re.findall(r'<figure class="mistake".*?</figure>', part, re.S) for part in parts]
    by_clip = [{re.search("<code>(.*)</code>", card)[1]: card for card in own} for own in cards]
    return dict(zip(views, by_clip, strict=True))


def marks(card):
    found = re.findall(r'aria-label="([^"]*)"[^>]* data-marks="([^"]*)"', card)
    return {name: np.array(json.loads(table)) for name, table in found}


def score_without(card):
    label, score = re.search(r"<b>(\w+)</b> without the marked parts</span> ([\d.]+)%", card).groups()
    return label, float(score) / 100


def blacked_out(video, cells):
    pixels = np.kron(cells, np.ones((CELL, CELL), bool))
    return Video(video.to_array() * ~pixels[..., None])


def frozen(skeleton, joints):
    return skeleton.with_joints(np.where(joints[..., None], skeleton.joints[:1], skeleton.joints))


@pytest.mark.parametrize(("stream", "hide"), [("video", blacked_out), ("skeleton", frozen)])
def test_hiding_the_marked_parts_lowers_the_score_more_than_hiding_others(cue_run, stream, hide):
    """The parts are hidden in another way than the report's, and the others are ones that the model sees."""
    predictor, rng = actiontk.load(cue_run, stream=stream), np.random.default_rng(0)
    seen = np.s_[:, 2:6] if stream == "video" else np.s_[CUE_BODY]
    cards = galleries(cue_run / "report.html")[stream]
    assert len(cards) == 4
    falls = []
    for name, card in cards.items():
        clip = record(int(name)).sources[stream].read()
        marked = marks(card)[stream] > 0
        candidates = np.zeros_like(marked)
        candidates[seen] = ~marked[seen]
        choices = [marked]
        for _ in range(4):
            others = np.zeros_like(marked)
            others.flat[rng.choice(np.flatnonzero(candidates), marked.sum(), replace=False)] = True
            choices.append(others)
        whole = predictor.predict(clip)
        column = CLASSES.index(whole.label)
        scores = [predictor.predict(hide(clip, choice)).probabilities[column] for choice in choices]
        assert scores[0] < min(scores[1:])
        assert score_without(card) == (whole.label, pytest.approx(scores[0], abs=0.15))
        falls.append(whole.score - np.array(scores))
    marked_fall, *other_falls = np.mean(falls, 0)
    print("FALLS", marked_fall, other_falls)
    assert marked_fall > 0.5 and np.mean(other_falls) < 0.15


def test_marks_lie_on_the_cue_as_it_was_before_the_crop_and_the_choice_of_body(cue_run):
    cards = galleries(cue_run / "report.html")
    cells = {name: record(int(name)).sources["video"].cell for name in cards["video"]}
    assert len(set(cells.values())) > 2
    for name, cell in cells.items():
        (video,) = marks(cards["video"][name]).values()
        assert video.shape == (4, 8) and video[cell] == 9
        assert not video[:, :2].any() and not video[:, 6:].any()
        (joints,) = marks(cards["skeleton"][name]).values()
        assert np.argwhere(joints == 9).tolist() == [[CUE_BODY, CUE_JOINT]]
        assert not np.delete(joints, CUE_BODY, axis=0).any()
    pose = preview(record(0).sources["skeleton"].read())["poses"][0]
    assert [len(body) for body in pose] == [0, 6, 6]


def test_a_pose_stream_is_marked_on_the_skeleton_that_its_extractor_found(cue_run):
    cards = galleries(cue_run / "report.html")["pose"]
    assert len(cards) == 4
    for card in cards.values():
        assert list(marks(card)) == [ESTIMATED]
        ((first, middle, last),) = marks(card)[ESTIMATED]
        assert middle == 0 and max(first, last) == 9  # The bar's middle is the body's own movement.


def test_the_fused_score_is_explained_through_the_fusion(cue_run):
    predictor, cards = actiontk.load(cue_run), galleries(cue_run / "report.html")["fused"]
    assert len(cards) == 4
    for name, card in cards.items():
        own, sources = marks(card), record(int(name)).sources
        video, skeleton = sources["video"].read(), sources["skeleton"].read()
        pose = predictor.streams["pose"].extraction.apply(video, {})
        clips = dict(
            video=Regions(video).without(own["video"] > 0),
            skeleton=Joints(skeleton).without(own["skeleton"] > 0),
            pose=Joints(pose).without(own[ESTIMATED] > 0),
        )
        prepared = {key: predictor.streams[key].pipeline.prepared(clip) for key, clip in clips.items()}
        label, score = score_without(card)
        assert score == pytest.approx(
            predictor.classify(prepared).probabilities[CLASSES.index(label)], abs=1e-3
        )
        assert score < predictor.predict(video, skeleton).score - 0.1


def test_a_stream_that_cannot_be_explained_costs_only_its_own_marks(cue_run, cli, tmp_path, monkeypatch):
    run = WorkDir(shutil.copytree(cue_run, tmp_path / "run"))

    def cards():
        cli("report", run.path, "--why", "--mistakes", 1)
        assert str(tmp_path) not in (run.path / "report.html").read_text("utf-8")
        return {
            view: card for view, own in galleries(run.path / "report.html").items() for card in own.values()
        }

    run.stream("video").final().unlink()
    run.stream("pose").final().write_bytes(b"no weights")
    shown = cards()
    for view in "video", "fused":
        assert "Cannot explain video: its weights are not in the run&#39;s folder." in shown[view]
    assert "Cannot explain pose: its weights could not be loaded." in shown["pose"]
    assert [list(marks(card)) for card in shown.values()] == [["skeleton"], [], ["skeleton"], []]

    def no_model(self, device):
        raise OSError(f"{tmp_path} has no model")

    shutil.copy(WorkDir(cue_run).stream("pose").final(), run.stream("pose").final())
    monkeypatch.setattr("tests.support.blobs.BlobPose.load", no_model)
    idle = CueSkeleton(NONE, 0).read()
    monkeypatch.setattr(CueSkeleton, "read", lambda self: idle)  # The data is no longer what was tested.
    shown = cards()
    assert "Cannot explain pose: its pretrained model could not be loaded." in shown["pose"]
    assert (
        "Cannot explain skeleton: its weights no longer give this clip the saved scores." in shown["skeleton"]
    )
    assert "Show why" not in (run.path / "report.html").read_text("utf-8").partition("<script>")[0]

    monkeypatch.delitem(actiontk.DATASETS.module_dict, "Cues")
    assert "Cannot explain the fused result: the clip could not be read." in cards()["fused"]


def test_after_folds_each_clip_is_explained_by_the_model_that_scored_it(cue_run, tmp_path):
    run = train_cues(tmp_path / "run", {key: STREAMS[key] for key in ("skeleton", "pose")}, epochs=4, folds=2)
    for last_model in run.glob("[!f]*/*.pth"):
        last_model.unlink()
    page = actiontk.write_report(run, mistakes=2, why=True)
    cards = [card for own in galleries(page, ["fused", "skeleton", "pose"]).values() for card in own.values()]
    assert any("looks like" in card for card in cards)
    assert all(marks(card) and "Cannot explain" not in card for card in cards)


def test_a_hidden_joint_follows_its_body_and_an_unseen_one_stays_unseen():
    walk = np.arange(5)[:, None, None] * np.array([10, 0]) + np.linspace((1, 1), (1, 6), 6)
    waving = walk.copy()
    waving[:, 5, 1] += [2, -2, 0, 2, -2]
    walk[2, 5] = waving[2, 5] = 0
    parts = Joints(Skeleton(waving[:, None].astype(np.float32), CHAIN))
    np.testing.assert_allclose(parts.without(np.arange(6)[None] == 5).joints[:, 0], walk, atol=1e-4)
