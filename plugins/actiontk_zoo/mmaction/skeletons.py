"""The skeleton preprocessing that MMAction2's and PYSKL's checkpoints were trained with."""

from collections.abc import Sequence
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from actiontk import Rng, Skeleton
from actiontk_zoo.transforms.skeleton import SkeletonTransform

# The joint at which each joint's bone starts.
_PARENTS = {
    "ntu25": [1, 20, 20, 2, 20, 4, 5, 6, 20, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18, 20, 22, 7, 24, 11],
    "coco17": [0, 0, 0, 1, 2, 0, 0, 5, 6, 7, 8, 0, 0, 11, 12, 13, 14],
    "openpose18": [0, 0, 1, 2, 3, 1, 5, 6, 2, 8, 9, 5, 11, 12, 0, 0, 14, 15],
    "hand21": [0, 0, 1, 2, 3, 0, 5, 6, 7, 0, 9, 10, 11, 0, 13, 14, 15, 0, 17, 18, 19],
}
_SMALLEST_EXTENT = 10  # PYSKL does not scale joints that span fewer pixels.


class OpenMMLabSkeleton(SkeletonTransform):
    """Normalise a skeleton as MMAction2 and PYSKL do, for a checkpoint that is imported from them.

    3D joints are centred and turned upright along z. 2D joints are scaled to the range from -1 to 1, and get
    the confidence as a third channel.

    Args:
        features: What the model reads, side by side as channels.
        image_size: The height and width of the video that 2D joints come from. With None, they are scaled
            by their own extent.
        normalize: Move and scale the joints at all.
        scores: Give 2D joints their third channel.
        threshold: Put 2D joints whose confidence is no higher at the origin.
        align_spine: Turn the first 3D pose's spine onto z.
        align_shoulders: Then turn its shoulders onto x.
    """

    fixed = True

    def __init__(
        self,
        features: Sequence[Literal["joint", "bone", "joint_motion", "bone_motion"]] = ("joint",),
        image_size: tuple[int, int] | None = (1080, 1920),
        normalize: bool = True,
        scores: bool = True,
        threshold: float | None = None,
        align_spine: bool = True,
        align_shoulders: bool = True,
    ) -> None:
        self.features = features
        self.image_size = image_size
        self.normalize = normalize
        self.scores = scores
        self.threshold = threshold
        self.align_spine = align_spine
        self.align_shoulders = align_shoulders

    def __call__(self, clip: Skeleton, rng: Rng) -> Skeleton:
        """Return the features."""
        if clip.frame_shape[-1] == 2:
            joints = self._flat(clip)
        else:
            joints = self._upright(clip) if self.normalize else clip.joints
        scored = self.scores and clip.frame_shape[-1] == 2
        channels = []
        for feature in self.features:
            values = joints
            if feature.startswith("bone"):
                if clip.layout.name not in _PARENTS:
                    raise ValueError(f"OpenMMLabSkeleton knows the bones of {', '.join(_PARENTS)} only")
                values = _difference(values, values[:, :, _PARENTS[clip.layout.name]], scored)
            if feature.endswith("motion"):
                motion = _difference(values[1:], values[:-1], scored)
                last = np.zeros_like(values[:1])
                values = np.concatenate([motion, last])
            channels.append(values)
        return Skeleton(np.concatenate(channels, axis=-1).astype(np.float32), clip.layout)

    def _flat(self, clip: Skeleton) -> NDArray[Any]:
        seen = np.asarray(clip.joints.any(-1))
        scores = seen if clip.scores is None else clip.scores
        trusted = seen if self.threshold is None else scores > self.threshold
        joints = self._scaled(clip.joints, trusted) if self.normalize else clip.joints
        if self.threshold is not None:
            joints = joints * trusted[..., None]
        if self.scores:
            joints = np.concatenate([joints, scores[..., None]], axis=-1)
        ever_present = clip.present.any(0)
        return np.asarray(joints * np.expand_dims(ever_present, (1, 2)))

    def _scaled(self, joints: NDArray[Any], trusted: NDArray[np.bool_]) -> NDArray[Any]:
        if self.image_size:
            return np.asarray(joints / (np.array(self.image_size[::-1]) / 2) - 1)
        if not trusted.any():
            return joints
        low, high = joints[trusted].min(0), joints[trusted].max(0)
        if (high - low).min() <= _SMALLEST_EXTENT:
            return joints
        return np.asarray(2 * (joints - low) / (high - low) - 1)

    def _upright(self, clip: Skeleton) -> NDArray[Any]:
        """Follow the body that is seen longest, and turn the scene by that body's first pose."""
        present = clip.present
        if not present.any():
            return clip.joints
        order = np.argsort(-present.sum(0), kind="stable")
        joints = clip.joints[present[:, order[0]]][:, order].astype(float)
        # They use these joint numbers whatever the layout.
        centre = 1 if len(clip.layout) == 25 else -1
        joints = (joints - joints[0, 0, centre]) * joints.any(-1, keepdims=True)
        if self.align_spine:
            joints = _turned(joints, start=0, end=1, axis=(0, 0, 1))
        if self.align_shoulders:
            joints = _turned(joints, start=4, end=8, axis=(1, 0, 0))
        return np.asarray(joints)


def _difference(to: NDArray[Any], start: NDArray[Any], scored: bool) -> NDArray[Any]:
    difference = to - start
    if scored:
        scores = to[..., 2] + start[..., 2]
        difference[..., 2] = scores / 2
    return np.asarray(difference)


def _turned(joints: NDArray[Any], start: int, end: int, axis: tuple[int, int, int]) -> NDArray[Any]:
    """Turn the scene so that, in the first pose, the line between two joints points along an axis."""
    direction = joints[0, 0, end] - joints[0, 0, start]
    pivot = np.cross(direction, axis).astype(float)
    sine = np.linalg.norm(pivot)
    if not sine:  # MMAction2 also leaves a line that points the opposite way.
        return joints
    rotation, _ = cv2.Rodrigues(pivot / sine * np.arctan2(sine, direction @ axis))
    return np.asarray(joints @ rotation.T)
