"""``train --folds`` and ``train --seeds``."""

import json
import statistics
from pathlib import Path

import pytest

import actiontk
from actiontk.engine.trainer import StreamJob
from actiontk.runs.work_dir import WorkDir
from tests.support.engine import assert_same_scores, files, write_config
from tests.support.runs import ONE, PEOPLE, TWO, add_people, people_in

GROUPED = {"dataset.group": "^([a-z]+)_"}


def train(config=ONE, work_dir="run", options=None, **flags):
    return actiontk.train(
        config, work_dir=work_dir, device="cpu", cfg_options=GROUPED | (options or {}), **flags
    )


@pytest.fixture(autouse=True)
def _clips():
    add_people(PEOPLE[:6])


def test_folds_score_each_clip_once_and_a_last_model_trains_on_all(cli):
    printed = cli(
        "train",
        write_config(ONE, "one.py"),
        "--folds",
        3,
        "--work-dir",
        "run",
        "--cfg-options",
        "dataset.group='^([a-z]+)_'",
    )
    metrics = json.loads(Path("run/metrics.json").read_text())
    pooled = actiontk.Scores.load("run/scores.npz")
    assert len(pooled.ids) == metrics["result"]["clips"] == 12
    folds = [actiontk.Scores.load(f"run/fold.{number}/scores.npz") for number in (1, 2, 3)]
    assert sorted(person for fold in folds for person in people_in(fold.ids)) == PEOPLE[:6]
    each = [actiontk.evaluate(fold)["top1"] for fold in folds]
    assert [run["top1"] for run in metrics["runs"]] == each
    assert metrics["result"]["top1"] == pytest.approx(statistics.mean(each))
    assert metrics["result"]["top1_std"] == pytest.approx(statistics.stdev(each))
    wrong = {
        clip
        for clip, hit in zip(pooled.ids, pooled.probabilities.argmax(1) == pooled.labels, strict=True)
        if not hit
    }
    assert {clip["id"] for clip in metrics["likely_wrong_labels"]} == wrong
    assert not any("held out" in note for note in metrics["notes"])
    assert "Top-1 of the 3 runs" in printed.stdout
    assert actiontk.Result.load(WorkDir(Path("run"))).metrics == metrics
    assert actiontk.load("run").predict("clips/a/anna_1.npy").label in "ab"
    with pytest.raises(actiontk.DataError, match="trained on all"):
        actiontk.test("run")


def test_killed_folds_resume_to_the_same_result(monkeypatch):
    options = {"fusion.type": "FittedSum", "dataset.validation": 0.25}
    reference = train(TWO, "reference", options, folds=2)
    run = StreamJob.run

    def interrupt(job, folder, device):
        if folder.path == Path("run/fold.2/y"):
            raise KeyboardInterrupt
        run(job, folder, device)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StreamJob, "run", interrupt)
        train(TWO, options=options, folds=2)
    first = files("run/fold.1/x")
    for folds in (None, 3):
        with pytest.raises(actiontk.RunError, match="began with --folds 2"):
            train(TWO, options=options, folds=folds, resume=True)
    assert train(TWO, options=options, folds=2, resume=True).metrics == reference.metrics
    assert files("run/fold.1/x") == first
    assert "weights" in reference.metrics["fusion"]["fitted"]


def test_seeds_give_a_mean_and_more_can_be_added():
    train(seeds=2, seed=5)
    result = train(seeds=3, seed=5, resume=True)
    train(work_dir="alone", seed=7)
    assert_same_scores("run/seed.3/scores.npz", "alone/scores.npz", 0)
    each = [run["top1"] for run in result.metrics["runs"]]
    assert len(each) == 3
    assert result.metrics["result"]["top1"] == pytest.approx(statistics.mean(each))
    assert result.metrics["result"]["top1_std"] == pytest.approx(statistics.stdev(each))
    assert_same_scores("run/scores.npz", "run/skeleton/scores.npz", 0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (dict(folds=7), "7 folds need 7 people, groups or clips, but there are 6"),
        (dict(folds=1), "at least 2"),
        (dict(folds=2, seeds=2), "not both"),
    ],
)
def test_impossible_repeats_are_refused(flags, message):
    with pytest.raises(actiontk.ActionTKError, match=message):
        train(**flags)
    assert not Path("run").exists()
