"""Transforms of skeletons. An absent body stays all zeros through each of them."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from actiontk import Clip, Rng, Skeleton, Transform
from actiontk.utils import at_least, fraction

_BONE_METRES = 0.2  # About the mean bone of an adult in Kinect's layouts.


class SkeletonTransform(Transform):
    """A transform that needs a skeleton."""

    accepts: ClassVar[type[Clip]] = Skeleton


class KeepBodies(SkeletonTransform):
    """Keep the first bodies, and fill any spare slots with zeros."""

    fixed = per_frame = True

    def __init__(self, bodies: int = 2) -> None:
        at_least(1, bodies=bodies)
        self.bodies = bodies

    def __call__(self, clip: Skeleton, rng: Rng) -> Skeleton:
        """Return a clip with exactly that many slots."""
        spare = [(0, 0), (0, max(0, self.bodies - clip.frame_shape[0])), (0, 0), (0, 0)]
        return clip.rearranged(lambda values: np.pad(values[:, : self.bodies], spare))


class KeepMainBody(SkeletonTransform):
    """Keep the first body that is seen at all, and only the frames in which it is seen.

    A pose estimator loses people now and then. A model would take each gap for a leap to the origin.
    """

    fixed = True

    def __call__(self, clip: Skeleton, rng: Rng) -> Skeleton:
        """Return a clip of one body. A clip of nobody keeps its frames."""
        present = clip.present
        body = int(present.any(0).argmax())
        if present.any():
            clip = clip.take(np.flatnonzero(present[:, body]))
        return clip.rearranged(lambda values: values[:, body : body + 1])


class CenterSkeleton(SkeletonTransform):
    """Move the origin to the first body's centre joint, where that body first appears.

    Args:
        align: Also turn the scene so that, at that moment, the spine points along y and the shoulders
            along x. This takes the camera's angle out of 3D skeletons.
    """

    fixed = True

    def __init__(self, align: bool = False) -> None:
        self.align = align

    def __call__(self, clip: Skeleton, rng: Rng) -> Skeleton:
        """Return the moved clip."""
        present = clip.present
        if not present.any():
            return clip
        body, frame = np.argwhere(present.T)[0]
        pose = clip.joints[frame, body]
        joints = clip.joints - pose[clip.layout.centre]
        if self.align:
            joints = joints @ _body_axes(dict(zip(clip.layout.joints, pose.astype(float), strict=True))).T
        return clip.with_joints(joints * present[..., None, None])


class NormalizeSkeleton(SkeletonTransform):
    """Scale the scene about the origin so that the first body has a standard size. Centre it first.

    Pixels, fractions of the picture and metres then all look alike to a model, as do near and far people.
    The size is the mean length of the bones, at its median over the frames, so a pose hardly changes it.
    """

    fixed = True

    def __call__(self, clip: Skeleton, rng: Rng) -> Skeleton:
        """Return the scaled clip."""
        present = clip.present
        if not present.any() or not clip.layout.bones:
            return clip
        body = present.any(0).argmax()
        poses = clip.joints[present[:, body], body]
        starts, ends = np.transpose(clip.layout.bones)
        bones = poses[:, starts] - poses[:, ends]
        sizes = np.linalg.norm(bones, axis=-1).mean(1)
        if not sizes.any():  # A collapsed pose has no size.
            return clip
        size = np.median(sizes[sizes > 0])
        return clip.with_joints(clip.joints * (_BONE_METRES / size))


class RandomRotate(SkeletonTransform):
    """Turn the scene about the origin in training, by up to ``degrees`` about x, y and z.

    Give one angle for all, or one for each. 2D skeletons turn only about z.
    """

    def __init__(self, degrees: float | tuple[float, float, float] = 17.0) -> None:
        self.degrees = np.asarray(degrees)
        at_least(0, degrees=self.degrees.min())

    def __call__(self, clip: Skeleton, rng: Rng) -> Skeleton:
        """Return the turned clip."""
        axes = clip.frame_shape[-1]
        if axes not in (2, 3):
            raise ValueError(
                f"RandomRotate needs 2 or 3 coordinates, not {axes}; put it before SkeletonFeatures"
            )
        if rng is None:
            return clip
        from scipy.spatial.transform import Rotation  # Slow to import, and prediction never needs it.

        angles = rng.uniform(-self.degrees, self.degrees, 3) * (axes == 3, axes == 3, True)
        rotation = (
            Rotation.from_euler("xyz", angles, degrees=True).as_matrix()[:axes, :axes].astype(np.float32)
        )
        return clip.with_joints((clip.joints.reshape(-1, axes) @ rotation.T).reshape(clip.joints.shape))


class RandomScale(SkeletonTransform):
    """Stretch each axis in training, by a factor within ``amount`` of 1."""

    def __init__(self, amount: float = 0.1) -> None:
        fraction(amount=amount)
        self.amount = amount

    def __call__(self, clip: Skeleton, rng: Rng) -> Skeleton:
        """Return the stretched clip."""
        if rng is None:
            return clip
        return clip.with_joints(
            clip.joints * rng.uniform(1 - self.amount, 1 + self.amount, clip.frame_shape[-1])
        )


class StretchToCube(SkeletonTransform):
    """Move and stretch each axis so that the whole clip spans -1 to 1 along it, in testing too.

    A clip then fills the same box however large the person is or far they go. Put it after any rotation.
    """

    def __call__(self, clip: Skeleton, rng: Rng) -> Skeleton:
        """Return the stretched clip."""
        present = clip.present
        if not present.any():
            return clip
        points = clip.joints[present].reshape(-1, clip.frame_shape[-1])
        low, high = points.min(0), points.max(0)
        half_extent = np.where(high > low, (high - low) / 2, 1)
        joints = (clip.joints - (low + high) / 2) / half_extent
        return clip.with_joints(joints * present[..., None, None])


class SkeletonFeatures(SkeletonTransform):
    """Replace the coordinates by joints, bones, their motion or scores, as channels. Put it last.

    A bone runs from a joint's neighbour on the way to the centre, to that joint. Motion is the change to the
    next frame. A score is the pose estimator's confidence, or 1 for data without any.
    """

    def __init__(
        self,
        features: Sequence[Literal["joint", "bone", "joint_motion", "bone_motion", "score"]] = (
            "joint",
            "bone",
        ),
    ) -> None:
        at_least(1, features=len(features))
        self.features = features

    def __call__(self, clip: Skeleton, rng: Rng) -> Skeleton:
        """Return the features."""
        channels = []
        for feature in self.features:
            values: np.ndarray = clip.joints
            if feature == "score":
                seen = np.broadcast_to(clip.present[..., None], values.shape[:3])
                values = (seen if clip.scores is None else clip.scores)[..., None]
            if feature.startswith("bone"):
                parents = values[:, :, clip.layout.parents]
                values = values - parents
            if feature.endswith("motion"):
                stays = clip.present & np.roll(clip.present, -1, axis=0)  # Appearing is not moving.
                motion = np.diff(values, axis=0, append=values[-1:])
                values = motion * stays[..., None, None]
            channels.append(values)
        return clip.with_joints(np.concatenate(channels, axis=-1))


def _body_axes(pose: dict[str, np.ndarray]) -> np.ndarray:
    """Return a rotation whose rows are the body's own x, y and z."""
    needed = ("spine_base", "shoulder_centre", "left_shoulder", "right_shoulder")
    if not all(name in pose and len(pose[name]) == 3 for name in needed):
        raise ValueError(f"align needs 3D joints named {', '.join(needed)}")
    up = pose["shoulder_centre"] - pose["spine_base"]
    forward = np.cross(pose["right_shoulder"] - pose["left_shoulder"], up)
    if np.linalg.norm(forward) < 1e-9:  # A collapsed pose has no direction.
        return np.eye(3)
    axes = np.stack([np.cross(up, forward), up, forward])
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))
