"""Small models of every built-in backbone, with weights and statistics that are not their initial ones."""

import torch
from torch import nn

from actiontk.config.experiment import load_experiment
from actiontk.config.stream_spec import StreamSpec
from actiontk.runs.checkpoint import save_checkpoint
from actiontk.runs.model_meta import ModelMeta

SKELETON = dict(width=12, depths=(2, 1))
SLOWFAST = dict(depth=10, width=8, alpha=4, beta=0.5, stages=2)
SMALL = {
    "CTRGCN": SKELETON,
    "DenseNet3D": dict(depth=10, growth_rate=4),
    "DilatedSlowFast": SLOWFAST,
    "NonLocalSTGCN": SKELETON,
    "ResNet3D": dict(depth=10, width=8, stages=2),
    "STGCN": SKELETON,
    "STGCNPlusPlus": SKELETON,
    "SlowFast": SLOWFAST,
}


@torch.no_grad()
def scramble(model):
    """Fresh models have zero scales and unit statistics, which would hide many mistakes."""
    for name, value in model.named_parameters():
        if value.ndim <= 1 or name.endswith(("bias", "edges", "shared")):
            value.uniform_(0.2, 0.8)
    for module in model.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            module.running_mean.normal_(0, 0.3)
            module.running_var.uniform_(0.7, 2)
    return model


def small_card(backbone, head=None):
    pipeline = [dict(type="UniformSample", frames=8)]
    config = dict(
        _base_=["stgcn_ntu_cv"],
        dataset=dict(type="StickFigures"),
        model=dict(
            backbone=dict(type=backbone, **SMALL[backbone]), cls_head=head or dict(type="AverageHead")
        ),
        train_pipeline=pipeline,
        test_pipeline=pipeline,
    )
    ((name, stream),) = load_experiment(config, {}).streams.items()
    return ModelMeta(name, stream, ["wave", "<b>", "é"], StreamSpec(stream).dry_run())


def save_model(meta, model, path):
    save_checkpoint({"meta": meta.to_plain(), "state_dict": model.state_dict()}, path)
    return path
