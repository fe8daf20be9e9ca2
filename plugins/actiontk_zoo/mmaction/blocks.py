"""What the translations of ST-GCN, ST-GCN++ and CTR-GCN share: the blocks' sizes and their surroundings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from actiontk import Converted
from actiontk_zoo.mmaction.settings import Settings, backbone_settings, option
from actiontk_zoo.mmaction.skeleton_stream import skeleton_stream
from actiontk_zoo.mmaction.weights import Translation

SUBSETS = 3  # Of the graph: a joint itself, and its neighbours on either side.


class Block(NamedTuple):
    """A block, with its name in their model (``source``) and in ours (``target``)."""

    source: str
    target: str
    in_channels: int
    channels: int
    stride: int


def find_blocks(
    translation: Translation, config: Settings, prefix: str, graph: str, in_channels: int
) -> list[Block]:
    """Return the blocks under a prefix, whose layer over the joints is called ``graph``.

    Weights do not show a stride. Without a config, each block with a projected residual is taken to have 2.
    """
    settings = backbone_settings(config)
    down_stages = option(settings, "down_stages", [5, 8])
    blocks = []
    for index in range(translation.count(prefix)):
        source = f"{prefix}.{index}"
        channels = translation.shape(f"{source}.{graph}.bn.weight", 1)[0]
        if index == 0 and channels == in_channels:
            raise ValueError(f"{source} is as wide as its input, and so has a residual that ours lacks")
        if settings:
            halves = index > 0 and index + 1 in down_stages
        else:
            halves = f"{source}.residual.conv.weight" in translation.theirs
        blocks.append(Block(source, f"backbone.blocks.{index}", in_channels, channels, 2 if halves else 1))
        in_channels = channels
    return blocks


def graph_residual(translation: Translation, block: Block, graph: str) -> None:
    """Translate the residual connection around the layer over the joints, if it has weights."""
    if block.in_channels != block.channels:
        source, shape = f"{block.source}.{graph}.down", (block.channels, block.in_channels, 1, 1)
        translation.conv_norm(f"{block.target}.graph_shortcut", f"{source}.0", f"{source}.1", shape)


def temporal_branches(
    translation: Translation, source: str, target: str, widths: Sequence[int], span: int
) -> torch.Tensor:
    """Translate a ``MultiScaleTemporal`` but for its last norm. Return the biases that this norm takes in.

    Their branches are the convolutions, max pooling and a plain 1x1 convolution, with these widths.
    """
    *reduced_widths, plain_width = widths
    channels = sum(widths)
    weights, reduce_biases, norms, biases = [], [], {}, []
    for index, width in enumerate(reduced_widths):
        branch = f"{source}.branches.{index}"
        weight, bias = translation.conv(f"{branch}.0", width, channels, 1, 1)
        weights.append(weight)
        reduce_biases.append(bias)
        norms[f"{branch}.1"] = width
        if index < len(reduced_widths) - 1:
            weight, bias = translation.conv(f"{branch}.3.conv", width, width, span, 1)
            translation.ours[f"{target}.branches.{index}.weight"] = weight
            biases.append(bias)
        else:
            biases.append(torch.zeros(width))
    translation.ours[f"{target}.reduce.conv.weight"] = torch.cat(weights)
    translation.norm(f"{target}.reduce.norm", norms, torch.cat(reduce_biases))

    plain = f"{source}.branches.{len(reduced_widths)}"
    if f"{plain}.weight" not in translation.theirs:
        plain += ".0"  # CTR-GCN's is followed by a norm of its own.
    translation.ours[f"{target}.plain.weight"], bias = translation.conv(plain, plain_width, channels, 1, 1)
    return torch.cat([*biases, bias])


def finish(
    translation: Translation,
    config: Settings,
    blocks: Sequence[Block],
    backbone: dict[str, Any],
    graph: torch.Tensor,
) -> Converted:
    """Translate the input's norm, the blocks' residuals and the head, and return the whole model."""
    in_channels, joints = blocks[0].in_channels, graph.shape[-1]
    slots = max(1, translation.shape("backbone.data_bn.weight", 1)[0] // (joints * in_channels))
    translation.norm("backbone.data_norm", {"backbone.data_bn": slots * joints * in_channels})
    for block in blocks[1:]:
        if block.in_channels != block.channels or block.stride > 1:
            source, shape = f"{block.source}.residual", (block.channels, block.in_channels, 1, 1)
            translation.conv_norm(f"{block.target}.shortcut", f"{source}.conv", f"{source}.bn", shape)
    classes = translation.classifier(blocks[-1].channels)
    translation.require_all_read()

    backbone = backbone | _size_options(blocks)
    if slots > 1:
        backbone["body_slots"] = slots
    return Converted(skeleton_stream(backbone, config, graph, in_channels), translation.ours, classes)


def _size_options(blocks: Sequence[Block]) -> dict[str, Any]:
    """Return ``width`` and ``depths`` if they can describe the blocks, or else each block."""
    depths = [1]
    for block in blocks[1:]:
        if block.stride == 1 and block.channels == block.in_channels:
            depths[-1] += 1
        elif block.stride == 2 and block.channels == 2 * block.in_channels:
            depths.append(1)
        else:
            return {"blocks": [(block.channels, block.stride) for block in blocks]}
    return {"width": blocks[0].channels, "depths": depths}
