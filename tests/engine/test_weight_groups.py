"""``paramwise_cfg``, against mmengine's own constructor."""

import random

import pytest
from mmengine.optim import build_optim_wrapper
from torch import nn

from actiontk.engine.optim_wrapper import optim_wrapper_config

RULES = {
    "bias_lr_mult": 2,
    "bias_decay_mult": 0.5,
    "norm_decay_mult": 0,
    "flat_decay_mult": 3,
    "custom_keys": {"stem": {"lr_mult": 0.1}, "stem.1": {"decay_mult": 7}},
}


@pytest.mark.parametrize("seed", range(12))
def test_each_weight_gets_the_rate_and_decay_that_mmengine_gives_it(seed, monkeypatch):
    # This check calls a function that Python no longer has.
    monkeypatch.setattr("mmengine.optim.optimizer.default_constructor.mmcv_full_available", lambda: False)
    rng = random.Random(seed)
    stem = nn.Sequential(nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4))
    body = nn.Sequential(nn.Conv2d(4, 4, 1, groups=4), nn.BatchNorm3d(4), nn.LayerNorm(4), nn.PReLU())
    model = nn.ModuleDict({"stem": stem, "body": body, "head": nn.Linear(4, 2)})
    rng.choice(list(model.parameters())).requires_grad_(False)
    config = {
        "optimizer": {"type": "SGD", "lr": 0.1, "weight_decay": 0.01},
        "paramwise_cfg": dict(rng.sample(list(RULES.items()), rng.randint(1, len(RULES)))),
    }
    ours, theirs = (
        [(id(*group["params"]), group["lr"], group["weight_decay"]) for group in built.optimizer.param_groups]
        for built in (
            build_optim_wrapper(model, optim_wrapper_config({"optim_wrapper": config})),
            build_optim_wrapper(model, config),
        )
    )
    assert ours == theirs
