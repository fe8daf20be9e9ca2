"""Translate PYSKL's CTR-GCN."""

import torch
from torch.nn import functional

from actiontk import Converted
from actiontk_zoo.mmaction.blocks import (
    SUBSETS,
    Block,
    find_blocks,
    finish,
    graph_residual,
    temporal_branches,
)
from actiontk_zoo.mmaction.settings import Settings, backbone_settings, require_defaults
from actiontk_zoo.mmaction.weights import Translation, Weights

_BLOCKS = "backbone.net"


def convert_ctrgcn(weights: Weights, config: Settings) -> Converted | None:
    """Return the CTR-GCN in these weights, or None if they are nearer to another model."""
    if not any(name.startswith(f"{_BLOCKS}.") for name in weights):
        return None
    translation = Translation(weights)
    in_channels = translation.shape(f"{_BLOCKS}.0.gcn1.convs.0.conv3.weight", 4)[1]
    joints = translation.shape("backbone.A", 3)[-1]
    blocks = find_blocks(translation, config, _BLOCKS, "gcn1", in_channels)
    for block in blocks:
        _graph_layer(translation, block, joints)
        graph_residual(translation, block, "gcn1")
        _temporal_layer(translation, block)
    require_defaults(backbone_settings(config), dilations=[1, 2])
    graph = translation.take("backbone.A", SUBSETS, joints, joints)
    return finish(translation, config, blocks, dict(type="CTRGCN", temporal_relu=True), graph)


def _graph_layer(translation: Translation, block: Block, joints: int) -> None:
    """Join their four convolutions for each subset into ours for all subsets.

    Their relation is ``conv1(source) - conv2(target)`` and ours ``query(target) - key(source)``, so the signs
    change. Where they have fewer relations than ours, the rest are zeros.
    """
    source, target = f"{block.source}.gcn1", f"{block.target}.graph"
    relations = 8 if block.in_channels <= 16 else block.in_channels // 8
    spare = max(0, 8 - relations)

    def stacked(conv: str, rows: int, columns: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return subsets x rows x columns, and the biases."""
        pairs = [translation.conv(f"{source}.convs.{k}.{conv}", rows, columns, 1, 1) for k in range(SUBSETS)]
        weights, biases = zip(*pairs, strict=True)
        return torch.stack(weights).flatten(2), torch.stack(biases)

    key, key_bias = stacked("conv1", relations, block.in_channels)
    query, query_bias = stacked("conv2", relations, block.in_channels)
    values, values_bias = stacked("conv3", block.channels, block.in_channels)
    refine, refine_bias = stacked("conv4", block.channels, relations)
    ours = {
        "embed.weight": -functional.pad(torch.cat([query, key]), (0, 0, 0, spare)).flatten(0, 1),
        "embed.bias": -functional.pad(torch.cat([query_bias, key_bias]), (0, spare)).flatten(),
        "values.weight": values.flatten(0, 1)[..., None, None],
        "values.bias": values_bias.flatten(),
        "refine": torch.cat([functional.pad(refine, (0, spare)), refine_bias[..., None]], dim=-1),
        "shared": translation.take(f"{source}.A", SUBSETS, joints, joints),
        "alpha": translation.take(f"{source}.alpha", 1)[0],
    }
    translation.ours |= {f"{target}.{name}": value for name, value in ours.items()}
    translation.norm(f"{target}.norm", {f"{source}.bn": block.channels})


def _temporal_layer(translation: Translation, block: Block) -> None:
    """Translate the four branches. Each of theirs ends in its own norm, and ours share one."""
    source, target = f"{block.source}.tcn1", f"{block.target}.temporal.0"
    if block.channels % 4:
        raise ValueError(f"{source} has {block.channels} channels, where a multiple of 4 is needed")
    width = block.channels // 4
    bias = temporal_branches(translation, source, target, [width] * 4, span=5)
    norms = {f"{source}.branches.{name}": width for name in ("0.3.bn", "1.3.bn", "2.4", "3.1")}
    translation.norm(f"{target}.norm", norms, bias)
