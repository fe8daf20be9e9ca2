"""Mirroring, for video and for skeletons."""

import cv2
import numpy as np

from actiontk import Clip, Rng, Skeleton, Transform, Video
from actiontk.utils import fraction


class Flip(Transform):
    """Mirror left and right at random, in training. Leave it out where classes tell left from right.

    A skeleton's x is negated and its left and right joints change places, so centre it first.
    """

    def __init__(self, probability: float = 0.5) -> None:
        fraction(probability=probability)
        self.probability = probability

    def __call__(self, clip: Clip, rng: Rng) -> Clip:
        """Return the clip or its mirror image."""
        if not isinstance(clip, Video | Skeleton):
            raise ValueError(f"Flip cannot mirror {clip.kind} clips")
        if rng is None or rng.random() >= self.probability:
            return clip
        if isinstance(clip, Video):
            return clip.map(lambda frame: np.asarray(cv2.flip(frame, 1)))
        order = clip.layout.mirrored
        mirrored = clip.rearranged(lambda values: values[:, :, order])
        mirrored.joints[..., 0] *= -1
        return mirrored
