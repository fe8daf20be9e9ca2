"""Each setting of training is used, or else refused."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.registry import HOOKS

import actiontk
from actiontk.engine.initial_weights import starting_model
from actiontk.engine.trainer import StreamJob
from actiontk.runs.checkpoint import Checkpoint
from tests.support.engine import (
    PLAIN,
    POINTWISE,
    TOYS,
    assert_same_run,
    history,
    interrupted,
    toys,  # noqa: F401
    train,
    training_data,
    weights,
)

pytestmark = pytest.mark.usefixtures("toys")
SIMPLE = PLAIN | TOYS | dict(model=POINTWISE)
VALIDATED = dict(dataset__validation=0.3)
STOP = dict(monitor="accuracy/top1", rule="greater", min_delta=2, patience=2)


def column(key, run="run"):
    return [row[key] for row in history(Path(run, "skeleton"))]


@pytest.mark.parametrize(
    "scheduler, rates",
    [
        (dict(type="ConstantLR", factor=0.1, end=1), [0.01, 0.1, 0.1]),
        (dict(type="LinearLR", start_factor=0.5, begin=1, end=2), [0.1, 0.05, 0.1]),
    ],
)
def test_a_schedule_of_one_epoch_lasts_one_epoch(scheduler, rates):
    train(SIMPLE, param_scheduler=[scheduler])
    assert column("lr") == pytest.approx(rates)


def test_a_heads_own_loss_is_used():
    train(
        SIMPLE | dict(_base_=["_base_/adamw.py"]),
        model__cls_head__type="OwnLossHead",
        model__label_smoothing=0,
        epochs=1,
    )
    assert column("loss") == [7]


def test_any_loss_gets_the_label_smoothing_and_stays_out_of_the_checkpoint():
    train(SIMPLE, "default", model__label_smoothing=0.3, epochs=1)
    train(SIMPLE, model__label_smoothing=0.3, model__loss__type="PlainLoss", epochs=1)
    assert_same_run("run", "default", 1e-6)
    focal = dict(type="FocalLoss", class_weight=[*range(8)])
    train(SIMPLE, "focal", model__label_smoothing=0.3, model__loss=focal, epochs=1)
    assert column("loss", "focal") != pytest.approx(column("loss"), abs=0.1)
    assert weights("focal/skeleton").keys() == weights("default/skeleton").keys()


def test_mixed_batches_count_both_labels_and_resume_exactly():
    augments = [dict(type="Mixup"), dict(type="CutMix", probability=0.5)]
    train(SIMPLE, "reference", batch_augments=augments)
    interrupted(SIMPLE, batch_augments=augments)
    train(SIMPLE, batch_augments=augments, resume=True)
    assert_same_run("run", "reference")
    train(SIMPLE, "unmixed", epochs=1)
    assert column("loss", "unmixed")[0] != column("loss")[0]
    options = {"batch_size": 8, "batch_augments": augments[:1]}
    batch = next(iter(training_data(SIMPLE).loader(options, torch.device("cpu"), 0)))
    logits, share = torch.randn(8, 8), batch.mixed_share
    targets = (1 - share) * torch.eye(8)[batch.labels] + share * torch.eye(8)[batch.labels.roll(1)]
    objective = Checkpoint.load(Path("run/skeleton/epoch_3.pth")).build().objective
    torch.testing.assert_close(objective(logits, batch), torch.nn.functional.cross_entropy(logits, targets))


@pytest.mark.parametrize("hook", ["EarlyStoppingHook", "Impatient"])
def test_patience_carries_over_a_resume(hook):
    options = dict(custom_hooks=[dict(type="Fault"), dict(type=hook, **STOP)], epochs=6, **VALIDATED)
    interrupted(SIMPLE, **options)
    train(SIMPLE, resume=True, **options)
    assert column("epoch") == [1, 2, 3]


def test_the_val_evaluator_chooses_the_best_checkpoint_with_its_own_loader(monkeypatch):
    sizes = []
    monkeypatch.setattr(
        HOOKS.get("Fault"),
        "before_val_iter",
        lambda *_, data_batch, **__: sizes.append(len(data_batch.labels)),
    )
    train(
        SIMPLE,
        val_evaluator=[dict(type="Doubt"), dict(type="Errors")],
        val_dataloader__batch_size=2,
        default_hooks__checkpoint=dict(save_best="doubt", rule="less"),
        **VALIDATED,
    )
    assert max(sizes) == 2
    assert column("val_mine/errors") == pytest.approx([1 - top1 for top1 in column("val_top1")])
    assert Checkpoint.load(Path("run/skeleton/best.pth")).info["epoch"] == np.argmin(column("val_doubt")) + 1
    best = actiontk.Scores.load("run/skeleton/val_scores.npz")
    assert min(column("val_doubt")) == pytest.approx(1 - best.probabilities.max(1).mean())


def test_a_constructor_builds_the_optimiser():
    train(SIMPLE, "still", optim_wrapper__optimizer__lr=0, epochs=1)
    train(SIMPLE, optim_wrapper=dict(constructor="OnePart", paramwise_cfg=dict(part="cls_head")), epochs=1)
    before, after = weights("still/skeleton"), weights("run/skeleton")
    assert {name.split(".")[0] for name in after if not after[name].equal(before[name])} == {"cls_head"}


def test_layer_decay_lowers_the_rate_layer_by_layer():
    rules = dict(layer_decay=0.5, bias_lr_mult=2)
    train(
        SIMPLE,
        model__backbone__type="Layered",
        optim_wrapper__paramwise_cfg=rules,
        param_scheduler=None,
        epochs=1,
    )
    groups = Checkpoint.load(Path("run/skeleton/epoch_1.pth")).content["optimizer"]["param_groups"]
    assert [group["lr"] for group in groups] == pytest.approx([0.025, 0.05, 0.05, 0.1, 0.1, 0.2])


def test_a_quick_fit_gives_the_scores_of_a_run_and_writes_nothing():
    config = PLAIN | dict(custom_hooks=[dict(type="EMAHook", momentum=0.3), dict(type="PreciseBNHook")])
    expected = train(config).scores
    meta = Checkpoint.load(Path("run/skeleton/epoch_3.pth")).meta
    meta = replace(
        meta,
        config=meta.config | dict(custom_hooks=[*config["custom_hooks"], dict(type="Impatient", **STOP)]),
    )
    data = {"train": training_data(config), "test": training_data(config, "test").subset([9, 2])}
    before = sorted(Path().rglob("*"))
    scores = StreamJob(meta, data, starting_model(meta)).fit_and_score(torch.device("cpu"))
    np.testing.assert_allclose(scores.probabilities, expected.probabilities[[9, 2]], atol=1e-6)
    assert scores.ids == [expected.ids[9], expected.ids[2]]
    assert sorted(Path().rglob("*")) == before


def test_fine_tuning_with_one_more_class_keeps_the_known_rows():
    def figures(*names):
        return SIMPLE | dict(dataset=dict(type="SomeFigures", clips=dict.fromkeys(names, 2)))

    still = dict(optim_wrapper__optimizer__lr=0, epochs=1)
    train(figures("wave", "kick forwards"), "old")
    train(figures("kick forwards", "raise arms", "wave"), load_from="old", **still)
    train(figures("kick forwards", "raise arms", "wave"), "fresh", **still)
    old, new, fresh = (weights(f"{run}/skeleton") for run in ("old", "run", "fresh"))
    for name in ("cls_head.classifier.weight", "cls_head.classifier.bias"):
        assert new[name].equal(torch.stack([old[name][1], fresh[name][1], old[name][0]]))


def test_the_default_recipe_learns_a_class_of_5_clips_beside_one_of_100():
    """A narrow model and few epochs keep it quick. The data is synthetic."""
    clips = {"reach forwards": 100, "reach backwards": 5}
    config = dict(_base_=["recipe_skeleton"], dataset=dict(type="SomeFigures", clips=clips), precision="fp32")
    small = dict(model__backbone=dict(width=12, depths=(1,)), epochs=5)
    assert train(config, **small).metrics["result"]["mean_class"] >= 0.9
    unbalanced = train(config, "unbalanced", model__loss=None, **small)
    assert unbalanced.metrics["result"]["mean_class"] <= 0.7
    sampled = train(
        config, "sampled", model__loss=None, train_dataloader__sampler__type="ClassBalancedSampler", **small
    )
    assert sampled.metrics["result"]["mean_class"] >= 0.9


@pytest.mark.parametrize(
    "options, message",
    [
        (dict(task="clips"), "no task named 'clips'. Did you mean 'clip'"),
        (dict(model__loss__type="Focal"), "FocalLoss"),
        (dict(model__loss=dict(type="CrossEntropy", class_weight=[1, 2])), "2 weights, but the data has 8"),
        (dict(model__loss=dict(type="PlainLoss", trained=True)), "neither trained nor saved"),
        (dict(model__loss__type="FocalLoss", model__cls_head__type="OwnLossHead"), "a loss of its own"),
        (dict(batch_augments=[dict(type="MixUp")]), "Did you mean 'Mixup'"),
        (dict(batch_augments=[dict(type="CutMix", alpha=0)]), "alpha must be above 0"),
        (dict(train_dataloader__sampler__type="Balanced"), "ClassBalancedSampler"),
        (dict(param_scheduler=[dict(type="ConstantLR", begin=2, end=1)]), "must end after it begins"),
        (dict(custom_hooks=[dict(type="Impatient", **STOP)]), "Impatient needs a validation split"),
        (dict(custom_hooks=[dict(type="Impatient", monitor="top1")], **VALIDATED), "cannot monitor 'top1'"),
        (dict(custom_hooks=[dict(type="CheckpointHook")]), "actiontk writes checkpoints itself"),
        (dict(custom_hooks=[dict(type="Saver")]), "Saver cannot be used"),
        (dict(default_hooks__checkpoint__save_best="top_1", **VALIDATED), "Did you mean 'top1'"),
        (
            dict(val_evaluator=dict(type="Doubt"), default_hooks__checkpoint__save_best="dout", **VALIDATED),
            "'doubt'",
        ),
        (dict(optim_wrapper__paramwise_cfg__flat_decay_mult=0), "set optim_wrapper.optimizer.weight_decay"),
        (dict(optim_wrapper__paramwise_cfg__layer_decay=0.5), "Pointwise does not"),
        (dict(optim_wrapper__constructor="OnePat"), "Did you mean 'OnePart'"),
    ],
)
def test_what_could_not_take_effect_is_refused_before_anything_is_saved(options, message):
    with pytest.raises(actiontk.ActionTKError, match=message):
        train(SIMPLE, **options)
    assert not Path("run").exists()


def test_the_named_checkpoint_hook_runs_and_a_replacement_is_refused(toys, monkeypatch):  # noqa: F811
    named = dict(default_hooks__checkpoint__type="CheckpointHook", epochs=1)
    train(SIMPLE, custom_hooks=[dict(type="Watch")], **named)
    assert "CheckpointHook" in [type(hook).__name__ for hook in dict(toys.seen)["runner"].hooks]
    monkeypatch.setitem(HOOKS.module_dict, "CheckpointHook", toys.Saver)
    with pytest.raises(actiontk.ConfigError, match="The replaced CheckpointHook cannot be used"):
        train(SIMPLE, "other", **named)
