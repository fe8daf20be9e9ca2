"""Which layout a skeleton file has: the one that it states, or else the only one that fits its joints."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from actiontk.data.layouts import Layout
from actiontk.data.pose.detections import Detections
from actiontk.data.pose.known_layouts import COCO17, H36M17, HAND21, LAYOUTS
from actiontk.errors import DataError, some

_MUCH_SHORTER = 0.65  # On a body, the right layout's bones are about half as long as the other's.
_LARGEST_FACE = 0.3  # As a share of the body. A leg is about half of it.
_POSES_MEASURED = 200


def choose_layout(found: Detections, wanted: Layout | None, file: object) -> Layout:
    """Return the layout of a file's poses, or say why it is not the ``wanted`` one or cannot be told."""
    joints = found.values.shape[1]
    by_names = (layout for layout in LAYOUTS.values() if _same_names(layout.joints, found.joint_names))
    stated = next(by_names, found.layout)
    has = f"{file} has {joints} joints"
    if wanted is not None:
        is_built_in = wanted in LAYOUTS.values()
        if len(wanted) != joints or (is_built_in and stated not in (None, wanted)):
            has += f" in the layout {stated.name}" if stated else ""
            raise DataError(f"{has}, but the model's layout is {wanted.name} ({len(wanted)} joints).")
        is_named = found.joint_names and not is_built_in and not has_numbered_joints(wanted)
        if is_named and not found.layout and not _same_names(wanted.joints, found.joint_names):
            raise DataError(
                f"{file} has the joints {some(found.joint_names, 8)}, but the model's are"
                f" {some(wanted.joints, 8)}."
            )
        return wanted
    if stated is not None:
        return stated
    give_bones = "Give its bones as dataset.layout=[(0,1),(1,2),...]"
    if found.joint_names:
        numbered = [f"{number} {name}" for number, name in enumerate(found.joint_names)]
        raise DataError(f"{has} of its own ({some(numbered, 30)}), and no bones. {give_bones}.")
    fitting = [layout for layout in LAYOUTS.values() if len(layout) == joints]
    if fitting == [COCO17, H36M17]:
        return _coco_or_h36m(found.values)
    if fitting == [HAND21]:  # Many bodies from motion capture have 21 joints too.
        raise DataError(f"{has}. {give_bones}, or for a hand say dataset.layout=hand21.")
    if len(fitting) > 1:
        names = " or ".join(layout.name for layout in fitting)
        raise DataError(f"{has}, which could be {names}. Say which with --cfg-options dataset.layout=NAME.")
    if not fitting:
        raise DataError(f"{has}, as no built-in layout has. {give_bones}.")
    return fitting[0]


def joint_order(names: Sequence[str], layout: Layout) -> list[int] | slice:
    """Return where a layout's joints are among a file's, which may list the same names in another order."""
    if not _same_names(layout.joints, names):
        return slice(None)
    folded = [_folded(name) for name in names]
    return [folded.index(_folded(joint)) for joint in layout.joints]


def has_numbered_joints(layout: Layout) -> bool:
    """Tell whether a layout was made from bones alone."""
    return all(joint.isdecimal() for joint in layout.joints)


def _same_names(joints: Sequence[str], names: Sequence[str]) -> bool:
    if len(joints) != len(names):
        return False
    folded = set(map(_folded, joints))
    return len(folded) == len(joints) and folded == set(map(_folded, names))


def _folded(name: str) -> tuple[str, ...]:
    """Return a name's words in any order and case, so that ``MOUTH_LEFT`` is ``leftMouth``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(sorted(re.findall(r"[^\W_]+", spaced.lower())))


def _coco_or_h36m(values: NDArray[np.float32]) -> Layout:
    """Tell the two orders of 17 joints apart, and take COCO's unless the other plainly fits better.

    The first five joints are COCO's face, but Human3.6M's hips and right leg. And the wrong layout's bones
    join distant parts of the body.
    """
    poses = np.asarray(values[:: len(values) // _POSES_MEASURED + 1], np.float64)
    if poses.shape[-1] == 4:
        poses = poses[..., :3]
    is_whole = np.isfinite(poses).all((1, 2)) & (poses.any(2).sum(1) >= len(H36M17) - 1)  # But for the root.
    poses = poses[is_whole]

    def bone_length(layout: Layout) -> float:
        starts, ends = np.array(layout.bones).T
        return float(np.linalg.norm(poses[:, starts] - poses[:, ends], axis=-1).sum())

    def extent(joints: NDArray[np.float64]) -> float:
        return float(np.linalg.norm(np.ptp(joints, axis=1), axis=-1).sum())

    starts_with_face = extent(poses[:, :5]) <= _LARGEST_FACE * extent(poses)
    has_shorter_bones = bone_length(H36M17) < _MUCH_SHORTER * bone_length(COCO17)
    return H36M17 if has_shorter_bones and not starts_with_face else COCO17
