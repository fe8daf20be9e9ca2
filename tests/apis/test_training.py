"""Training, resuming, fine-tuning and scoring, in this process."""

import json
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import actiontk
from actiontk.runs.checkpoint import Checkpoint
from actiontk.runs.work_dir import WorkDir
from tests.support.engine import (
    PLAIN,
    POINTWISE,
    TOYS,
    TWO_STREAMS,
    assert_same_run,
    assert_same_scores,
    files,
    history,
    interrupted,
    toys,  # noqa: F401
    train,
    weights,
    write_config,
)
from tests.support.helpers import TINY

WATCHED = PLAIN | dict(model=POINTWISE, custom_hooks=[dict(type="Watch")])
FROZEN = dict(optim_wrapper__optimizer__lr=0, epochs=1)
uses_toys = pytest.mark.usefixtures("toys")


def steps():
    return [value for kind, value in sys.modules["tests.support.toys"].seen if kind == "step"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(work_dir=tmp_path_factory.mktemp("trained") / "run").work_dir


def test_a_work_directory_holds_what_the_interface_promises(tiny_run):
    metrics = json.loads((tiny_run / "metrics.json").read_text())
    assert (tiny_run / "config.py").is_file()
    assert list(metrics["streams"]) == ["skeleton", "video"]
    for name, figures in [*metrics["streams"].items(), (".", metrics["result"])]:
        with np.load(tiny_run / name / "scores.npz", allow_pickle=False) as scores:
            assert figures["clips"] == len(set(scores["ids"])) == 16
            assert figures["top1"] == np.mean(scores["probabilities"].argmax(1) == scores["labels"])
    content = torch.load(tiny_run / "video/epoch_2.pth", weights_only=True)
    assert content["format_version"] == 2
    assert content["meta"]["classes"][0] == "wave"


@uses_toys
def test_history_has_each_epochs_mean_loss_rate_and_validation():
    train(WATCHED, dataset__validation=0.3, train_cfg__val_interval=2)
    rows = history("run/skeleton")
    assert [row["epoch"] for row in rows] == [1, 2, 3]
    assert [row["lr"] for row in rows] == pytest.approx([0.1, 0.1, 0.01])
    assert [row["loss"] for row in rows] == pytest.approx(
        np.reshape([s[0] for s in steps()], (3, -1)).mean(1)
    )
    assert ["val_top1" in row for row in rows] == [False, True, True]
    assert (
        rows[-1]["val_top1"]
        == actiontk.evaluate(actiontk.Scores.load(Path("run/skeleton/val_scores.npz")))["top1"]
    )


@uses_toys
@pytest.mark.parametrize(
    "options",
    [
        dict(),
        dict(precision="bf16"),
        dict(optim_wrapper__accumulative_counts=3, optim_wrapper__clip_grad=dict(max_norm=0.1)),
        dict(
            optim_wrapper__paramwise_cfg=dict(norm_decay_mult=0),
            optim_wrapper__optimizer=dict(type="Adam", weight_decay=0.01),
        ),
        dict(custom_hooks=[dict(type="Fault"), dict(type="EMAHook", momentum=0.2)], dataset__validation=0.3),
        dict(param_scheduler=[dict(type="OneCycleLR", eta_max=0.1, convert_to_iter_based=True)]),
        dict(
            param_scheduler=[
                dict(type="ReduceOnPlateauLR", monitor="accuracy/top1", rule="greater", patience=0)
            ],
            dataset__validation=0.3,
        ),
    ],
    ids=["plain", "bf16", "accumulation", "groups", "ema", "one cycle", "plateau"],
)
def test_a_resumed_run_is_the_run_left_alone(options):
    train(PLAIN | TOYS, "reference", **options)
    interrupted(PLAIN | TOYS, **options)
    assert [row["epoch"] for row in history("run/skeleton")] == [1]
    train(PLAIN | TOYS, resume=True, **options)
    assert_same_run("run", "reference")


def test_bf16_is_in_use_and_close_to_fp32(trained):
    train(precision="bf16")
    full, half = ([row["loss"] for row in history(Path(run, "skeleton"))] for run in (trained, "run"))
    assert half != full
    assert half == pytest.approx(full, abs=0.05)


def test_workers_change_nothing_and_do_not_outlast_the_run(trained):
    before = multiprocessing.active_children()
    train(train_dataloader__num_workers=2)
    assert_same_run("run", trained)
    assert set(multiprocessing.active_children()) <= set(before)


def test_resume_skips_finished_streams_and_fuses_when_all_are_there(capsys):
    assert train(TWO_STREAMS, stream="video", epochs=1).fusion is None
    video = files("run/video")
    result = train(TWO_STREAMS, resume=True, epochs=1)
    assert "video  already finished" in capsys.readouterr().err
    assert files("run/video") == video
    assert list(result.streams) == ["skeleton", "video"]
    assert result.fusion == {"type": "SoftmaxSum"}


@uses_toys
def test_resume_refuses_other_clips(monkeypatch):
    interrupted(PLAIN | TOYS)
    figures = actiontk.DATASETS.require("StickFigures")
    splits = figures.splits(figures(3, 2), {"skeleton"})
    monkeypatch.setattr(
        figures, "splits", lambda *_: actiontk.Splits(splits.classes, splits.train[1:], (), splits.test)
    )
    with pytest.raises(actiontk.RunError, match="the training clips or their labels have changed"):
        train(PLAIN | TOYS, resume=True)


@pytest.mark.parametrize("name", ["notes.txt", "film.partial", ".film.partial"])
@pytest.mark.parametrize("resume", [False, True])
def test_a_folder_with_other_files_is_never_used(name, resume):
    Path("run").mkdir()
    Path("run", name).write_text("mine")
    with pytest.raises(actiontk.RunError, match="run is not empty"):
        train(resume=resume)
    assert [path.read_text() for path in Path("run").iterdir()] == ["mine"]


def test_default_work_directories_are_new_and_resume_finds_the_last():
    config = write_config(PLAIN, "tiny.py")
    made = [train(config, None, epochs=1).work_dir for _ in range(2)]
    assert made == [Path("work_dirs/tiny"), Path("work_dirs/tiny-2")]
    assert train(config, None, epochs=1, resume=True).work_dir == made[1]
    with ThreadPoolExecutor(8) as pool:
        assert len({*pool.map(WorkDir.create, ["tiny"] * 8), *map(WorkDir, made)}) == 10


def test_missing_data_says_where_to_get_it_and_leaves_nothing(cli):
    error = cli.error("train", "stgcn_ntu_cv", "--data-root", "nowhere")
    assert str(Path("nowhere").absolute()) in error
    assert "https://" in error
    assert not Path("work_dirs").exists()


def test_the_best_checkpoint_is_chosen_on_validation_only():
    best = dict(default_hooks__checkpoint__save_best="top1")
    with pytest.raises(actiontk.ConfigError, match="save_best needs a validation split"):
        train(**best)
    train(dataset__validation=0.3, epochs=5, **best)
    rows = history("run/skeleton")
    chosen = max(rows, key=lambda row: (row["val_top1"], row["epoch"]))
    assert Checkpoint.load(Path("run/skeleton/best.pth")).info["epoch"] == chosen["epoch"]


@uses_toys
def test_the_saved_weights_are_the_moving_average():
    train(WATCHED, custom_hooks=[dict(type="Watch"), dict(type="EMAHook", momentum=0.25)])
    average, *later = [weight for _, weight in steps()]
    for weight in later:
        average = 0.75 * average + 0.25 * weight
    torch.testing.assert_close(weights("run/skeleton")["backbone.linear.weight"], average)
    assert not torch.allclose(average, later[-1], atol=1e-4)


def test_early_stopping_ends_with_a_checkpoint_and_scores():
    hook = dict(type="EarlyStoppingHook", monitor="accuracy/top1", rule="greater", stopping_threshold=-1)
    assert train(custom_hooks=[hook], dataset__validation=0.3).metrics["result"]["clips"] == 16
    assert len(history("run/skeleton")) == 1


def test_tensorboard_gets_the_loss_and_the_validation_accuracy():
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    visualizer = dict(vis_backends=[dict(type="TensorboardVisBackend")])
    train(visualizer=visualizer, dataset__validation=0.3, log_processor=dict(window_size=4))
    (file,) = Path("run").rglob("events.out.tfevents.*")
    logged, rows = events.EventAccumulator(str(file)).Reload(), history("run/skeleton")
    for tag, key in [("loss", "loss"), ("accuracy/top1", "val_top1")]:
        assert [event.value for event in logged.Scalars(tag)] == pytest.approx([row[key] for row in rows])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            dict(visualizer=dict(vis_backends=[dict(type="TensorBoard")])),
            "Did you mean 'TensorboardVisBackend'",
        ),
        (dict(visualizer=dict(type="ActionVisualizer")), "Did you mean 'Visualizer'"),
        (dict(visualizer=dict(vis_backends=["LocalVisBackend"])), r"as dict\(type="),
        (dict(visualizer=dict(vis_backends=[dict(type="WandbVisBackend")])), "not installed.*wandb"),
        (dict(custom_hooks=[dict(type="EMAHook", momentun=0.1)]), "EMAHook is wrong.*momentun"),
        (dict(optim_wrapper__optimizer__momentun=0.1), "Did you mean 'momentum'"),
        (dict(compile=dict(backend="eagre")), "compile is wrong"),
    ],
)
def test_a_mistake_in_mmengines_parts_is_found_before_the_first_step(options, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(actiontk.ConfigError, match=message):
        train(**options)
    assert not files(".")


@pytest.mark.parametrize("optimizer", [dict(type="Adam", eps=1e-4), dict(type="AdamW", eps=1e-4)])
def test_the_fused_optimiser_takes_the_plain_ones_steps(optimizer):
    config = (
        PLAIN
        | TWO_STREAMS["streams"]["video"]
        | dict(default_hooks={}, optim_wrapper=dict(optimizer=optimizer))
    )
    train(config, epochs=1)
    train(config, "plain", epochs=1, optim_wrapper__optimizer__fused=False)
    assert torch.load("run/video/epoch_1.pth", weights_only=True)["optimizer"]["param_groups"][0]["fused"]
    assert_same_run("run", "plain", 1e-5)


def test_scoring_a_run_repeats_its_scores_and_leaves_it_alone(tiny_run, cli):
    before = {path: path.stat().st_mtime_ns for path in tiny_run.rglob("*")}
    assert cli.json("test", tiny_run, "--work-dir", "again")["result"]["clips"] == 16
    assert_same_scores("again/scores.npz", tiny_run / "scores.npz", 1e-6)
    assert "not empty" in cli.error("test", tiny_run, "--work-dir", "again")
    for arguments in [
        (tiny_run / "video",),
        (tiny_run / "video/epoch_2.pth",),
        (tiny_run, "--stream", "video"),
    ]:
        metrics = cli.json("test", *arguments, "--cfg-options", "dataset.test_clips=1")
        assert (list(metrics["streams"]), metrics["result"]["clips"]) == (["video"], 8)
    assert {path: path.stat().st_mtime_ns for path in tiny_run.rglob("*")} == before


def test_a_newer_checkpoint_format_asks_for_an_upgrade():
    torch.save({"format_version": 3}, "new.pth")
    with pytest.raises(actiontk.DataError, match="newer actiontk"):
        actiontk.test("new.pth")


@pytest.mark.parametrize("source", [".", "skeleton", "skeleton/epoch_3.pth"])
def test_fine_tuning_on_the_same_classes_keeps_the_head(trained, source, capsys):
    train(load_from=trained / source, seed=1, **FROZEN)
    assert "with its head" in capsys.readouterr().err
    old, new = weights(trained / "skeleton"), weights("run/skeleton")
    assert all(old[name].equal(new[name]) for name in old if name.endswith(("weight", "bias")))


@pytest.mark.parametrize("classes", [list("abcdefgh"), list("abc")])
def test_fine_tuning_on_other_classes_replaces_the_head(trained, classes, capsys):
    content = torch.load(trained / "skeleton/epoch_3.pth", weights_only=True)
    content["meta"]["classes"] = classes
    old = content["state_dict"]
    old |= {name: value[: len(classes)] for name, value in old.items() if name.startswith("cls_head")}
    torch.save(content, "source.pth")
    train(load_from="source.pth", **FROZEN)
    assert "with a new head" in capsys.readouterr().err
    train(work_dir="fresh", **FROZEN)
    new, fresh = weights("run/skeleton"), weights("fresh/skeleton")
    for name in (name for name in new if name.endswith(("weight", "bias"))):
        assert new[name].equal((fresh if name.startswith("cls_head") else old)[name])


def test_each_stream_is_fine_tuned_from_its_namesake(tiny_run, cli):
    options = [f"{key}={value}" for key, value in TINY.items()]
    said = cli(
        "train", "sv_gcn_demo", "--load-from", tiny_run, "--epochs", 1, "--cfg-options", *options
    ).stderr
    for name in ("skeleton", "video"):
        assert f"{name}  fine-tuning {tiny_run / name / 'epoch_2.pth'}" in said


def test_fine_tuning_refuses_another_backbone_or_layout(trained):
    with pytest.raises(actiontk.DataError, match="do not fit this backbone"):
        train(load_from=trained, model__backbone__width=8)
    content = torch.load(trained / "skeleton/epoch_3.pth", weights_only=True)
    layout = json.loads(content["meta"]["input"]["layout"]) | {"name": "other", "centre": 1}
    content["meta"]["input"]["layout"] = json.dumps(layout)
    torch.save(content, "source.pth")
    with pytest.raises(actiontk.IncompatibleError, match="reads the layout 'other'"):
        train(load_from="source.pth")
    assert not Path("run").exists()


def test_pretrained_weights_are_loaded_only_for_a_fresh_start(toys):  # noqa: F811
    config, file = PLAIN | TOYS | dict(model=POINTWISE), Path("weights.txt")
    options = dict(model__backbone__pretrained=str(file), optim_wrapper__optimizer__lr=0)
    file.write_text("0.5")
    interrupted(config, **options)
    file.unlink()
    train(config, resume=True, **options)
    train(config, "tuned", load_from="run", **options)
    actiontk.test("tuned")
    assert toys.seen == ["pretrained"]
    assert (weights("tuned/skeleton")["backbone.linear.weight"] == 0.5).all()


@uses_toys
def test_missing_pretrained_weights_stop_the_run_before_any_stream_trains():
    streams = dict(first=PLAIN, second=PLAIN | dict(model=POINTWISE))
    config = dict(streams=streams, fusion=dict(type="SoftmaxSum"))
    with pytest.raises(actiontk.DataError, match="There are no weights"):
        train(config, streams__second__model__backbone__pretrained="absent.txt")
    assert not Path("run").exists()


STOP = dict(type="EarlyStoppingHook", monitor="accuracy/top1", rule="greater")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(optim_wrapper__clip_grad=dict(maxnorm=40)), "optim_wrapper is wrong.*maxnorm"),
        (dict(optim_wrapper__paramwise_cfg=dict(custom_key={})), "Did you mean 'custom_keys'"),
        (dict(optim_wrapper__paramwise_cfg__custom_keys=dict(bakbone={})), "Did you mean 'backbone'"),
        (dict(optim_wrapper__paramwise_cfg__custom_keys=dict(backbone=dict(lr_mul=1))), "mean 'lr_mult'"),
        (dict(log_processor=dict(window=5)), "log_processor is wrong"),
        (dict(default_hooks__logger__interval=0), "LoggerHook is wrong"),
        (dict(custom_hooks=[STOP | dict(rule="max")]), "EarlyStoppingHook is wrong"),
        (dict(custom_hooks=[STOP]), "EarlyStoppingHook needs a validation split"),
        (dict(custom_hooks=[dict(type="EMAHook", begin_epoch=50)]), "begins at epoch 50"),
        (dict(param_scheduler=[dict(type="ReduceOnPlateauLR")]), "cannot monitor.*accuracy/top1"),
    ],
)
def test_mistakes_in_mmengines_parts_are_refused_before_anything_is_saved(options, message):
    with pytest.raises(actiontk.ConfigError, match=message):
        train(**options)
    assert not Path("run").exists()


def test_a_run_leaves_torchs_settings_as_they_were():
    train(env_cfg__cudnn_benchmark=True, epochs=1)
    assert not torch.backends.cudnn.benchmark
    train(work_dir="second", randomness__deterministic=True, epochs=1)
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_full_shared_memory_is_an_error_and_not_a_hang(monkeypatch):
    def full(_):
        raise RuntimeError("unable to resize file </torch_1_2_0> to the right size")

    monkeypatch.setattr(torch.Tensor, "share_memory_", full)
    with pytest.raises(actiontk.RunError, match="/dev/shm"):
        train(train_dataloader__num_workers=1, env_cfg__mp_cfg__mp_start_method="fork")
