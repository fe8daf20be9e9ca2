"""Translate ST-GCN and ST-GCN++, which MMAction2 and PYSKL both build from one class."""

import torch

from actiontk import Converted
from actiontk_zoo.mmaction.blocks import (
    SUBSETS,
    Block,
    find_blocks,
    finish,
    graph_residual,
    temporal_branches,
)
from actiontk_zoo.mmaction.settings import Settings, backbone_settings, option, require_defaults
from actiontk_zoo.mmaction.weights import Translation, Weights

_BLOCKS = "backbone.gcn"
_BRANCHES = [(3, 1), (3, 2), (3, 3), (3, 4), ("max", 3), "1x1"]  # ST-GCN++'s, as their configs write them.


def convert_stgcn(weights: Weights, config: Settings) -> Converted | None:
    """Return the ST-GCN in these weights, or None if they are nearer to another model."""
    is_gcn = any(name.startswith((f"{_BLOCKS}.", "backbone.data_bn.")) for name in weights)
    if not is_gcn or _has_branches(weights) or any(name.startswith("backbone.net.") for name in weights):
        return None
    translation = Translation(weights)
    blocks = _graph_layers(translation, config)
    span = translation.shape(f"{_BLOCKS}.0.tcn.conv.weight", 4)[2]
    for block in blocks:
        source, shape = f"{block.source}.tcn", (block.channels, block.channels, span, 1)
        translation.conv_norm(f"{block.target}.temporal", f"{source}.conv", f"{source}.bn", shape)
    backbone = dict(type="STGCN", temporal_kernel=span)
    return finish(translation, config, blocks, backbone, weights[f"{_BLOCKS}.0.gcn.A"])


def convert_stgcnpp(weights: Weights, config: Settings) -> Converted | None:
    """Return the ST-GCN++ in these weights, or None if they are nearer to another model."""
    if not _has_branches(weights):
        return None
    translation = Translation(weights)
    blocks = _graph_layers(translation, config)
    for block in blocks:
        graph_residual(translation, block, "gcn")
        source, target, channels = f"{block.source}.tcn", f"{block.target}.temporal", block.channels
        narrow = channels // 6
        widths = [channels - 5 * narrow] + [narrow] * 5
        bias = temporal_branches(translation, source, f"{target}.0", widths, span=3)
        translation.norm(f"{target}.0.norm", {f"{source}.transform.0": channels}, bias)
        translation.conv_norm(
            f"{target}.2", f"{source}.transform.2", f"{source}.bn", (channels, channels, 1, 1)
        )
    require_defaults(backbone_settings(config), tcn_ms_cfg=_BRANCHES)
    return finish(translation, config, blocks, dict(type="STGCNPlusPlus"), weights[f"{_BLOCKS}.0.gcn.A"])


def _has_branches(weights: Weights) -> bool:
    return any(name.startswith(f"{_BLOCKS}.0.tcn.branches.") for name in weights)


def _graph_layers(translation: Translation, config: Settings) -> list[Block]:
    """Translate each block's graph convolution, and return the blocks."""
    settings = backbone_settings(config)
    require_defaults(settings, gcn_act="ReLU", gcn_conv_pos="pre")
    in_channels = translation.shape(f"{_BLOCKS}.0.gcn.conv.weight", 4)[1]
    joints = translation.shape(f"{_BLOCKS}.0.gcn.A", 3)[-1]
    blocks = find_blocks(translation, config, _BLOCKS, "gcn", in_channels)
    for block in blocks:
        source, target = f"{block.source}.gcn", f"{block.target}.graph"
        weight, bias = translation.conv(f"{source}.conv", SUBSETS * block.channels, block.in_channels, 1, 1)
        # They mix the channels and then gather the neighbours. We gather first.
        translation.ours[f"{target}.mix.weight"] = torch.cat(weight.chunk(SUBSETS), dim=1)
        translation.ours[f"{target}.bias"] = bias.reshape(SUBSETS, -1)
        translation.norm(f"{target}.norm", {f"{source}.bn": block.channels})
        partitions, edges = _graph_factors(translation, source, joints, settings)
        translation.ours[f"{target}.partitions"] = partitions
        translation.ours[f"{target}.edges"] = edges
    return blocks


def _graph_factors(
    translation: Translation, source: str, joints: int, settings: Settings
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return a fixed and a learned factor, whose product is the graph."""
    graph = translation.take(f"{source}.A", SUBSETS, joints, joints)
    if f"{source}.PA" not in translation.theirs:
        return torch.ones_like(graph), graph
    learned = translation.take(f"{source}.PA", SUBSETS, joints, joints)
    if option(settings, "gcn_adaptive", "importance") == "offset":
        return torch.ones_like(graph), graph + learned
    return graph, learned
