"""Overrides, and the schedule that follows the epochs."""

import copy
import math

import pytest
import torch
from mmengine.registry import PARAM_SCHEDULERS

from actiontk import ConfigError
from actiontk.apis.preflight import check_experiment
from actiontk.config.experiment import flag_options, load_experiment
from actiontk.config.overrides import override
from actiontk.config.schedule import in_whole_steps, schedulers_of

CONFIG = {
    "model": {"backbone": {"type": "A", "depths": (4, 3)}},
    "train_pipeline": [{"type": "Resize", "size": 1}, {"type": "Crop"}, {"type": "Resize", "size": 2}],
    "param_scheduler": [{"type": "MultiStepLR", "milestones": [20, 30], "gamma": 0.1}],
    "train_cfg": {"max_epochs": 40},
}
WARM_COSINE = [
    {"type": "LinearLR", "start_factor": 0.1, "end": 4, "convert_to_iter_based": True},
    {"type": "CosineAnnealingLR", "begin": 4, "convert_to_iter_based": True},
]


def rates(schedule, epochs, epoch_length=10):
    """The rate at each step, as mmengine applies a 40-epoch schedule that is stretched to ``epochs``."""
    config = override(CONFIG | {"param_scheduler": schedule}, {"train_cfg.max_epochs": epochs})
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    schedulers = [
        PARAM_SCHEDULERS.build(scheduler, default_args={"optimizer": optimizer})
        for scheduler in in_whole_steps(schedulers_of(config), epochs, epoch_length)
    ]
    found = []
    for step in range(1, epochs * epoch_length + 1):
        found.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        for scheduler in schedulers:
            if not scheduler.by_epoch or step % epoch_length == 0:
                scheduler.step()
    return found


def test_overrides_reach_into_dicts_lists_and_tuples_of_a_copy():
    before = copy.deepcopy(CONFIG)
    changed = override(
        CONFIG, {"model.backbone.depths.1": 1, "train_pipeline.Crop.size": 9, "train_pipeline.2.size": 7}
    )
    assert changed["model"]["backbone"] == {"type": "A", "depths": (4, 1)}
    assert [step["size"] for step in changed["train_pipeline"]] == [1, 9, 7]
    assert before == CONFIG


def test_a_new_type_keeps_only_the_options_given_with_it():
    changed = override(CONFIG, {"model.backbone.width": 8, "model.backbone.type": "B"})
    assert changed["model"]["backbone"] == {"type": "B", "width": 8}
    assert override(CONFIG, {"model.backbone.type": "A"}) == CONFIG


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("train_pipeline.Resize.size", "no single item is 'Resize'. Choose from: 0, 2, Crop"),
        ("train_pipeline.crop.size", "Did you mean 'Crop'"),
        ("train_pipeline.3.size", "no single item is '3'"),
        ("train_cfg.max_epochs.x", "40 has no part named 'x'"),
    ],
)
def test_a_path_that_leads_nowhere_is_refused(key, message):
    with pytest.raises(ConfigError, match=message):
        override(CONFIG, {key: 1})


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("modle.backbone.width", "Did you mean 'model'"),
        ("fusoin.type", "Did you mean 'fusion'"),
        ("lr", "Did you mean 'optim_wrapper.optimizer.lr'"),
        ("backbone.width", "Did you mean 'model.backbone.width'"),
        ("video.precision", "Did you mean 'streams.video.precision'"),
        ("streams.vidoe.precision", "Did you mean 'video'"),
        ("streams.video", "write streams.NAME.KEY=VALUE"),
        ("streams.video.modle.x", "Did you mean 'model'"),
        ("model.backbone.widht", "NonLocalSTGCN has no option 'widht'. Did you mean 'width'"),
        ("optim_wrapper.optimizer.weight_decai", "Did you mean 'weight_decay'"),
        ("dataset.train_clip", "Did you mean 'train_clips'"),
        ("fusion.weights", "SoftmaxSum has no option 'weights'"),
        ("param_scheduler", "param_scheduler must be"),
    ],
)
def test_a_mistyped_override_is_refused_with_the_nearest_key(key, message):
    with pytest.raises(ConfigError, match=message):
        check_experiment(load_experiment("sv_gcn_demo", {key: 1, "train_cfg.max_epochs": 2}))


def test_flags_reach_every_stream_and_a_streams_own_override_wins():
    options = flag_options({"streams.video.train_cfg.max_epochs": 3}, "here", batch_size=5, epochs=10, seed=0)
    streams = load_experiment("sv_gcn_ntu_cv", options).streams
    assert [stream["train_cfg"]["max_epochs"] for stream in streams.values()] == [10, 3]
    assert streams["skeleton"]["param_scheduler"][0]["milestones"] == [2, 4, 6, 8]
    for stream in streams.values():
        assert stream["dataset"]["root"].endswith("/here")
        assert stream["train_dataloader"]["batch_size"] == stream["test_dataloader"]["batch_size"] == 5


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"param_scheduler.0.gamma": 0.5}, [10, 15]),
        ({"param_scheduler.0.milestones": [20, 30]}, [20, 30]),
        ({"param_scheduler": [{"type": "MultiStepLR", "milestones": [3]}]}, [3]),
    ],
)
def test_typed_times_stay_as_typed_and_the_others_follow_the_epochs(change, expected):
    changed = override(CONFIG, change | {"train_cfg.max_epochs": 20})
    assert changed["param_scheduler"][0]["milestones"] == expected


@pytest.mark.parametrize("epochs", [4, 8, 100])
def test_stretched_milestones_fire_at_the_same_share_of_the_run(epochs):
    steps = epochs * 10
    expected = [1] * (steps // 2) + [0.1] * (steps // 4) + [0.01] * (steps // 4)
    assert rates(CONFIG["param_scheduler"], epochs) == pytest.approx(expected)


@pytest.mark.parametrize("epochs", [2, 3, 7, 40, 55])
def test_a_stretched_warm_up_and_cosine_follow_their_formulas(epochs):
    warm, rest = epochs, epochs * 9
    expected = [0.1 + 0.9 * step / (warm - 1) for step in range(warm)]
    expected += [(1 + math.cos(math.pi * step / rest)) / 2 for step in range(rest)]
    assert rates(WARM_COSINE, epochs) == pytest.approx(expected)


@pytest.mark.parametrize("schedule", [WARM_COSINE, CONFIG["param_scheduler"]])
@pytest.mark.parametrize("epoch_length", [1, 2, 10])
def test_one_epoch_starts_at_the_full_rate(schedule, epoch_length):
    assert rates(schedule, 1, epoch_length)[0] == 1


def test_exponential_decay_keeps_its_course():
    schedule = {"type": "ExponentialLR", "gamma": 0.9}
    assert rates(schedule, 10, 1) == pytest.approx(rates(schedule, 40, 1)[::4])
