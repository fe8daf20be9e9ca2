"""What a result says beside its figures, bad clips, and what a resume may change."""

import json
from pathlib import Path

import pytest

import actiontk
from actiontk.runs.work_dir import WorkDir
from tests.support.engine import files, train, write_config
from tests.support.runs import ONE, TWO, add_clips


def test_untested_and_untrained_classes_and_unknown_people_are_in_the_table_and_the_metrics(cli):
    add_clips(range(4), "clips/train", ["idle", "fall"])
    add_clips([9], "clips/test", ["idle", "trip"])
    printed = cli("train", write_config(ONE), "--work-dir", "run").stdout
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert (metrics["data"]["untested_classes"], metrics["data"]["untrained_classes"]) == (["fall"], ["trip"])
    assert [caveat.split(",")[0] for caveat in metrics["caveats"]] == [
        "Never tested",
        "Never trained",
        "Test people may have been seen in training",
    ]
    assert "\n".join(metrics["caveats"]) in printed
    assert cli.json("test", "run") == metrics


def test_named_metrics_and_validation_reach_the_table_and_the_metrics(cli):
    add_clips(range(10))
    config = TWO | dict(val_evaluator=dict(type="Calibration"), test_evaluator=[dict(type="MacroAverage")])
    arguments = "--work-dir", "run", "--cfg-options", "dataset.validation=0.3"
    assert "macro_f1" in cli("train", write_config(config), *arguments).stdout
    metrics = json.loads(Path("run/metrics.json").read_text())
    for figures, file in [
        (metrics["result"], "run/scores.npz"),
        (metrics["streams"]["y"], "run/y/scores.npz"),
    ]:
        expected = actiontk.METRICS.require("MacroAverage")()(actiontk.Scores.load(file))
        assert figures.items() >= expected.items()
    held_out = actiontk.Scores.load("run/x/val_scores.npz")
    expected = actiontk.evaluate(held_out) | actiontk.METRICS.require("Calibration")()(held_out)
    assert metrics["validation"]["streams"]["x"] == expected
    with pytest.raises(actiontk.ActionTKError, match="Did you mean 'Calibration'"):
        train(ONE, "other", test_evaluator=dict(type="Calibraton"))
    assert not Path("other").exists()


def test_a_note_reaches_the_json_of_every_command(cli):
    add_clips(range(4))
    rows = [f"{path},{path.parent.name},grey" for path in Path("clips").rglob("*.npy")]
    Path("list.csv").write_text("\n".join(["path,label,colour", *rows]))
    config = write_config(ONE | dict(dataset=dict(type="ClipList", root="list.csv")))
    for command in [("check", config), ("train", config, "--work-dir", "run"), ("test", "run")]:
        assert any("colour" in note for note in cli.json(*command)["notes"])


def test_an_option_leaves_bad_clips_out_and_the_result_counts_them(cli):
    add_clips(range(5), "clips/train")
    add_clips([8, 9], "clips/test")
    Path("clips/train/a/0.npy").write_text("damaged")
    Path("clips/test/b/9.npy").write_text("damaged too")
    rows = [f"{path},{path.parent.name},{path.parts[1]}" for path in Path("clips").rglob("*.npy")]
    Path("list.csv").write_text("\n".join(["path,label,split", *rows, "absent.npy,a,train"]))
    config = write_config(TWO)
    arguments = (
        "train",
        config,
        "--work-dir",
        "run",
        "--cfg-options",
        "dataset.type=ClipList",
        "--data-root",
        "list.csv",
    )
    assert "absent.npy" in cli.error(*arguments)
    cli(*arguments, "--skip-bad-clips", "--stream", "x")
    metrics = cli.json(*arguments, "--skip-bad-clips", "--resume")
    assert (metrics["result"]["clips"], metrics["data"]["left_out"]["bad"]) == (3, 3)
    assert "Left out: 3 clips that could not be used." in metrics["caveats"]
    assert sum(note.startswith("Left out") for note in metrics["notes"]) == 3
    assert cli.json("test", "run")["result"] == metrics["result"]


def test_a_stream_that_has_not_begun_may_change():
    add_clips(range(5))
    train(TWO, stream="x")
    finished = files("run/x")
    with pytest.raises(actiontk.RunError, match=r"streams\.x\.train_cfg\.max_epochs was 1, not 2"):
        train(TWO, resume=True, epochs=2)
    for _ in range(2):
        train(TWO, resume=True, train_dataloader__batch_size=2, streams__y__model__backbone__width=8)
    streams = WorkDir(Path("run")).read_config()["streams"]
    assert [streams[name]["train_dataloader"]["batch_size"] for name in "xy"] == [5, 2]
    assert files("run/x") == finished


def test_a_runs_saved_config_is_never_executed(cli):
    add_clips(range(5))
    train(ONE)
    config = Path("run/config.py")
    config.write_text(config.read_text() + "\nopen('executed', 'w')\n")
    Path("child.py").write_text("_base_ = 'run/config.py'")
    for command in [
        ("train", config, "--work-dir", "run", "--resume"),
        ("check", config),
        ("check", "child.py"),
    ]:
        assert "config.py" in cli.error(*command)
    assert not Path("executed").exists()
