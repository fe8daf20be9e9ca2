"""Translate MMAction2's and PYSKL's ST-GCN and SlowFast: their weights, and the configs that go with them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from actiontk import Converted

Weights = Mapping[str, torch.Tensor]

_STGCN_NAMES = {
    r"backbone\.data_bn": "backbone.data_norm",
    r"backbone\.gcn\.": "backbone.blocks.",
    r"\.gcn\.PA$": ".graph.edges",
    r"\.gcn\.A$": ".graph.partitions",
    r"\.gcn\.conv\.weight": ".graph.mix.weight",
    r"\.gcn\.conv\.bias": ".graph.bias",
    r"\.gcn\.": ".graph.",
    r"\.tcn\.": ".temporal.",
    r"\.residual\.": ".shortcut.",
}
_SLOWFAST_NAMES = {
    r"slow_path\.conv1_lateral(\.conv)?": "laterals.0",
    r"slow_path\.layer(\d)_lateral(\.conv)?": r"laterals.\1",
    r"_path\.conv1": ".0.conv",
    r"_path\.layer": ".",
    **{rf"\.conv{number}\.": f".convs.{number - 1}." for number in (1, 2, 3)},
    r"\.downsample\.": ".shortcut.",
}
_SHARED_NAMES = {r"\.bn\.": ".norm.", r"cls_head\.fc(_cls)?\.": "cls_head.classifier."}
_FEATURES = {"j": "joint", "b": "bone", "jm": "joint_motion", "bm": "bone_motion"}


def convert_stgcn(weights: Weights, config: Mapping[str, Any]) -> Converted | None:
    """Return the ST-GCN in these weights, or None if they are another model's."""
    if not {"backbone.gcn.0.gcn.PA", "backbone.gcn.0.tcn.conv.weight"} <= weights.keys():
        return None
    ours = _renamed(weights, _STGCN_NAMES)
    subsets, joints, _ = ours["backbone.blocks.0.graph.partitions"].shape
    for name, value in list(ours.items()):
        if name.endswith("mix.weight"):  # They mix, then gather; we gather, then mix.
            ours[name] = torch.cat(value.chunk(subsets), dim=1)
        elif name.endswith("graph.bias"):
            ours[name] = value.view(subsets, -1)
        elif name.endswith("conv.bias"):  # Normalisation follows, so a bias only moves the mean.
            mean = name.replace("conv.bias", "norm.running_mean")
            ours[mean] = ours[mean] - ours.pop(name)
    kernels = [value for name, value in ours.items() if name.endswith("temporal.conv.weight")]
    depths = list(Counter(len(kernel) for kernel in kernels).values())
    backbone = dict(type="STGCN", width=len(kernels[0]), depths=depths, temporal_kernel=kernels[0].shape[2])

    features = _setting(config, "GenSkeFeat", "feats", ["j"])
    if joints not in (17, 25):
        raise ValueError(f"its skeletons have {joints} joints, where NTU's 25 and COCO's 17 are known")
    pipeline = [
        dict(type="OpenMMLabSkeleton", features=[_FEATURES[name] for name in features]),
        dict(type="KeepBodies", bodies=_setting(config, "FormatGCNInput", "num_person", 2)),
        dict(type="UniformSample", frames=_setting(config, "UniformSample", "clip_len", 100)),
    ]
    stream = {
        "_base_": ["stgcn_ntu_cs"],
        "model": {"backbone": backbone},
        "train_pipeline": pipeline,
        "test_pipeline": pipeline,
    }
    if joints == 17:
        stream["dataset"] = dict(type="PosePickle", layout="coco17")
    return Converted(stream, ours, len(ours["cls_head.classifier.bias"]))


def convert_slowfast(weights: Weights, config: Mapping[str, Any]) -> Converted | None:
    """Return the SlowFast in these weights, or None if they are another model's."""
    if "backbone.fast_path.conv1.conv.weight" not in weights:
        return None
    ours = _renamed(weights, _SLOWFAST_NAMES)
    width, narrow = (len(ours[f"backbone.{name}.0.conv.conv.weight"]) for name in ("slow", "fast"))
    span = ours["backbone.laterals.0.weight"].shape[2]
    blocks = len({name.split(".")[3] for name in ours if name.startswith("backbone.slow.3.")})
    # Their head puts the fast pathway's features first.
    classifier = ours["cls_head.classifier.weight"]
    ours["cls_head.classifier.weight"] = classifier.roll(-classifier.shape[1] * narrow // (narrow + width), 1)

    stated = next((node for node in _nodes(config) if "speed_ratio" in node), {})
    alpha = stated.get("speed_ratio", 8 if span == 5 else 4)
    if stated.get("resample_rate", alpha) != alpha:
        raise ValueError("its fast pathway drops frames too, which SlowFast here does not do")
    depth = {2: 18, 6: 50, 23: 101}.get(blocks)
    backbone = dict(
        type="SlowFast", depth=depth, width=width, alpha=alpha, beta=narrow / width, lateral_span=span
    )
    sampling = {
        "frames": _setting(config, "SampleFrames", "clip_len", 32),
        "stride": _setting(config, "SampleFrames", "frame_interval", 2),
    }
    resize, sample = dict(type="Resize", short_side=256), dict(type="StridedSample", **sampling)
    stream = {
        "_base_": ["slowfast_ntu_cs"],
        "dataset": dict(type="ClipFolder"),
        "model": {"backbone": backbone},
        "train_pipeline": [resize, sample, dict(type="Crop", size=224)],
        "test_pipeline": [resize, sample, dict(type="Crop", size=224)],
    }
    return Converted(stream, ours, len(classifier))


def _renamed(weights: Weights, names: Mapping[str, str]) -> dict[str, torch.Tensor]:
    renamed = {}
    for name, value in weights.items():
        for pattern, replacement in {**names, **_SHARED_NAMES}.items():
            name = re.sub(pattern, replacement, name)
        renamed[name] = value
    return renamed


def _setting(config: Mapping[str, Any], transform: str, option: str, usual: Any) -> Any:
    """Return an option of the first transform whose name starts so."""
    found = (node for node in _nodes(config) if str(node.get("type")).startswith(transform))
    return next(found, {}).get(option, usual)


def _nodes(value: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, Mapping):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list | tuple) else ():
        yield from _nodes(item)
