"""The config of an imported skeleton model: its joints and its preprocessing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy.sparse.csgraph import minimum_spanning_tree

from actiontk_zoo.mmaction.settings import (
    Settings,
    backbone_settings,
    option,
    require_defaults,
    step_named,
    testing_steps,
)

_FEATURES = {"j": "joint", "b": "bone", "jm": "joint_motion", "bm": "bone_motion"}
# Their name for a layout, with ours and its joints.
_LAYOUTS = {
    "nturgb+d": ("ntu25", 25),
    "coco": ("coco17", 17),
    "openpose": ("openpose18", 18),
    "handmp": ("hand21", 21),
}
# Steps that make a difference only in training, or only pack the arrays.
_IGNORED_STEPS = ("Random", "PoseDecode", "Collect", "ToTensor", "PackActionInputs")
_KNOWN_STEPS = ("PreNormalize2D", "PreNormalize3D", "GenSkeFeat", "UniformSample", "FormatGCNInput")


def skeleton_stream(
    backbone: dict[str, Any], config: Settings, graph: torch.Tensor, in_channels: int
) -> dict[str, Any]:
    """Return the stream's config. ``graph`` is the first block's: subsets x joints x joints."""
    steps = testing_steps(config)
    for step in steps:
        if not str(step.get("type")).startswith(_KNOWN_STEPS + _IGNORED_STEPS):
            raise ValueError(f"its test pipeline has {step.get('type')}, for which there is no step here")
    graph_settings: Settings = option(backbone_settings(config), "graph_cfg", {})
    layout = _layout(graph_settings.get("layout"), graph)
    preprocessing, coordinates = _preprocessing(steps, layout, in_channels)
    bodies = backbone.get("body_slots") or option(step_named(steps, "FormatGCNInput"), "num_person", 2)
    pipeline = [
        dict(type="OpenMMLabSkeleton", **preprocessing),
        dict(type="KeepBodies", bodies=bodies),
        dict(type="UniformSample", frames=option(step_named(steps, "UniformSample"), "clip_len", 100)),
    ]
    stream = {
        "_base_": ["stgcn_ntu_cs"],
        "model": {"backbone": backbone},
        "train_pipeline": pipeline,
        "test_pipeline": pipeline,
    }
    if (layout, coordinates) != ("ntu25", 3):
        stream["dataset"] = dict(type="PosePickle", layout=layout, coordinates=coordinates, people=bodies)
    return stream


def _layout(stated: Any, graph: torch.Tensor) -> str | dict[str, Any]:
    """Return the layout that the config states, or that has this many joints, or that the graph shows."""
    joints = graph.shape[-1]
    names = [str(number) for number in range(joints)]
    if isinstance(stated, Mapping):
        return dict(bones=option(stated, "inward", []), joints=names, centre=option(stated, "center", 0))
    for theirs, (ours, count) in _LAYOUTS.items():
        if count == joints and stated in (theirs, None):
            return ours
    # The graph starts as the bones, so these are taken to be its strongest edges.
    strength = graph.abs().sum(0).numpy()
    tree = minimum_spanning_tree(1 / (1 + strength + strength.T))
    return dict(bones=np.transpose(tree.nonzero()).tolist(), joints=names)


def _preprocessing(steps: list[Settings], layout: Any, in_channels: int) -> tuple[dict[str, Any], int]:
    """Return the options of ``OpenMMLabSkeleton``, and how many coordinates it reads."""
    features = option(step_named(steps, "GenSkeFeat"), "feats", ["j"])
    if not all(isinstance(name, str) and name in _FEATURES for name in features):
        raise ValueError(f"its config sets feats to {features!r}, where {', '.join(_FEATURES)} are known")
    if in_channels not in (2 * len(features), 3 * len(features)):
        raise ValueError(
            f"it reads {in_channels} channels, which {features!r} do not give. Name its config with --config"
        )
    channels = in_channels // len(features)
    options: dict[str, Any] = {"features": [_FEATURES[name] for name in features]}
    flat, solid = step_named(steps, "PreNormalize2D"), step_named(steps, "PreNormalize3D")
    if step_named(steps, "FormatGCNInput") and not flat and not solid:
        options["normalize"] = False

    if solid or (not flat and layout == "ntu25" and channels == 3):
        require_defaults(solid, align_center=True, zaxis=[0, 1], xaxis=[8, 4])
        align_spine = option(solid, "align_spine", True)
        # PYSKL has one switch for both turns.
        align_shoulders = align_spine if _is_pyskl(steps) else option(solid, "align_shoulder", True)
        if not (align_spine and align_shoulders):
            options |= dict(align_spine=align_spine, align_shoulders=align_shoulders)
        return options, 3

    if channels == 2:
        options["scores"] = False
    elif flat and _is_pyskl(steps):
        options["threshold"] = option(flat, "threshold", 0.01)
    if option(flat, "mode", "fix") == "auto":
        options["image_size"] = None
    elif "img_shape" in flat:
        options["image_size"] = tuple(option(flat, "img_shape", (1080, 1920)))
    return options, 2


def _is_pyskl(steps: list[Settings]) -> bool:
    """PYSKL's pipelines have a Collect step, and MMAction2's do not."""
    return bool(step_named(steps, "Collect"))
