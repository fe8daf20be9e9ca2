"""The skeleton preprocessing that MMAction2's and PYSKL's checkpoints were trained with."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from actiontk import Rng, Skeleton
from actiontk_zoo.transforms.skeleton import SkeletonTransform

# The joint at which each joint's bone starts.
_PARENTS = {
    "ntu25": [1, 20, 20, 2, 20, 4, 5, 6, 20, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18, 20, 22, 7, 24, 11],
    "coco17": [0, 0, 0, 1, 2, 0, 0, 5, 6, 7, 8, 0, 0, 11, 12, 13, 14],
}


class OpenMMLabSkeleton(SkeletonTransform):
    """Normalise a skeleton as MMAction2 and PYSKL do, for a checkpoint that is imported from them.

    NTU's 3D joints are centred and turned upright along z. COCO's 2D joints are scaled by the image's size,
    and get the confidence as a third channel.

    Args:
        features: What the model reads, side by side as channels.
        image_size: The height and width of the video that 2D joints come from.
    """

    fixed = True

    def __init__(
        self,
        features: Sequence[Literal["joint", "bone", "joint_motion", "bone_motion"]] = ("joint",),
        image_size: tuple[int, int] = (1080, 1920),
    ) -> None:
        self.features, self.image_size = features, image_size

    def __call__(self, clip: Skeleton, rng: Rng) -> Skeleton:
        """Return the features."""
        flat = clip.layout.name == "coco17"
        if (clip.layout.name, clip.frame_shape[-1]) not in [("ntu25", 3), ("coco17", 2)]:
            raise ValueError("OpenMMLabSkeleton needs ntu25 in three dimensions, or coco17 in two")
        joints = self._scaled(clip) if flat else _upright(clip)
        channels = []
        for feature in self.features:
            values = joints
            if feature.startswith("bone"):
                values = _difference(values, values[:, :, _PARENTS[clip.layout.name]], flat)
            if feature.endswith("motion"):
                values = np.concatenate([_difference(values[1:], values[:-1], flat), 0 * values[:1]])
            channels.append(values)
        return Skeleton(np.concatenate(channels, axis=-1).astype(np.float32), clip.layout)

    def _scaled(self, clip: Skeleton) -> NDArray[Any]:
        half = np.array(self.image_size[::-1]) / 2
        scores = np.asarray(clip.joints.any(-1)) if clip.scores is None else clip.scores
        joints = np.concatenate([clip.joints / half - 1, scores[..., None]], axis=-1)
        return np.asarray(joints * np.expand_dims(clip.present.any(0), (1, 2)))


def _difference(to: NDArray[Any], start: NDArray[Any], scored: bool) -> NDArray[Any]:
    difference = to - start
    if scored:
        difference[..., 2] = (to[..., 2] + start[..., 2]) / 2
    return np.asarray(difference)


def _upright(clip: Skeleton) -> NDArray[Any]:
    """Follow the body that is seen longest; in its first frame, put its spine on z and its shoulders on x."""
    present = clip.present
    if not present.any():
        return clip.joints
    order = np.argsort(-present.sum(0), kind="stable")
    joints = clip.joints[present[:, order[0]]][:, order].astype(float)
    joints = (joints - joints[0, 0, 1]) * joints.any(-1, keepdims=True)
    for start, end, axis in [(0, 1, (0, 0, 1)), (4, 8, (1, 0, 0))]:
        if (direction := joints[0, 0, end] - joints[0, 0, start]).any():
            joints = joints @ Rotation.align_vectors([axis], [direction])[0].as_matrix().T
    return np.asarray(joints)
