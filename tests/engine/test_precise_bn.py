"""Batch statistics that are measured after the last epoch."""

import numpy as np
import pytest
import torch

import actiontk
from actiontk.apis.stream_data import list_splits, open_split_data
from actiontk.config.experiment import load_experiment
from actiontk.config.stream_spec import StreamSpec
from actiontk.runs.run import Run

AVERAGE = dict(type="EMAHook", momentum=0.3)
STOP = dict(type="EarlyStoppingHook", monitor="accuracy/top1", rule="greater", min_delta=2, patience=1)


@pytest.mark.parametrize("hooks", [[], [AVERAGE], [AVERAGE, STOP]])
def test_the_statistics_are_those_of_the_saved_weights(hooks):
    """With one batch an epoch and no randomness, each layer must describe what reaches it in testing."""
    pipeline = [dict(type="CenterSkeleton"), dict(type="StridedSample", frames=200)]
    config = {
        "_base_": ["recipe_skeleton"],
        "dataset": dict(type="StickFigures", train_clips=2, test_clips=1, validation=0.5),
        "model": dict(backbone=dict(width=6, depths=(1, 1))),
        "train_pipeline": pipeline,
        "test_pipeline": pipeline,
        "custom_hooks": [*hooks, dict(type="PreciseBNHook")],
        "precision": "fp32",
    }
    actiontk.train(config, work_dir="run", epochs=4, device="cpu")
    model = Run.open("run").checkpoints["skeleton"].build().eval()
    spec = StreamSpec(load_experiment(config, {}).streams["skeleton"])
    split_data = open_split_data({"": (spec, list_splits({"": spec})[""])})[""]["train"]
    (batch,) = split_data.loader({"batch_size": 16}, torch.device("cpu"))
    last, seen = model.backbone.blocks[-1].graph.norm, []
    last.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].detach()))
    model(batch.inputs[:, 0])
    np.testing.assert_allclose(last.running_mean, seen[0].mean((0, 2, 3)), atol=2e-3)
    np.testing.assert_allclose(last.running_var, seen[0].var((0, 2, 3)), rtol=2e-2)


def test_a_bad_option_is_refused_before_training():
    with pytest.raises(actiontk.ConfigError, match="num_iters must be at least 1"):
        actiontk.train("sv_gcn_demo", cfg_options={"custom_hooks.0.num_iters": 0})
