"""Mixup and CutMix: steps that mix each clip of a training batch with another."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.plugins.options import build_named, fraction


class BatchAugment(ABC):
    """Mixes each clip with the one before it in the batch, which is in random order.

    Args:
        alpha: The other clip's share is drawn from Beta(alpha, alpha).
        probability: The share of the batches that are mixed.
    """

    def __init__(self, alpha: float = 1.0, probability: float = 1.0) -> None:
        if alpha <= 0:
            raise ValueError(f"alpha must be above 0, not {alpha}")
        fraction(probability=probability)
        self.alpha = alpha
        self.probability = probability

    @abstractmethod
    def __call__(self, clips: torch.Tensor, kind: type[Clip], rng: np.random.Generator) -> float:
        """Mix the clips in place, and return the share that came from the other clip."""


class Mixup(BatchAugment):
    """Blends two clips (Zhang et al., 2018)."""

    def __call__(self, clips: torch.Tensor, kind: type[Clip], rng: np.random.Generator) -> float:
        """Blend them. Pixels are rounded to whole values."""
        share = float(rng.beta(self.alpha, self.alpha))
        for clip, other in zip(clips, clips.roll(1, 0), strict=True):
            blend = clip.float().lerp(other.float(), share)
            clip.copy_(blend if clip.is_floating_point() else blend.round_())
        return share


class CutMix(BatchAugment):
    """Pastes in part of another clip (Yun et al., 2019): a box in video, and otherwise a span of time."""

    def __call__(self, clips: torch.Tensor, kind: type[Clip], rng: np.random.Generator) -> float:
        """Paste the part in. Its share is that of the whole pixels or frames that it covers."""
        axes = [1]
        if issubclass(kind, Video):
            axes = [2, 3]
        elif issubclass(kind, Skeleton):
            axes = [2]  # A skeleton's bodies come before its frames.
        side = rng.beta(self.alpha, self.alpha) ** (1 / len(axes))
        part = clips
        for axis in axes:
            length = round(side * clips.shape[axis])
            part = part.narrow(axis, int(rng.integers(clips.shape[axis] - length + 1)), length)
        part.copy_(part.roll(1, 0))
        return part.numel() / clips.numel()


def build_batch_augments(configs: Sequence[Mapping[str, Any]]) -> list[BatchAugment]:
    """Build the steps that a stream's ``batch_augments`` lists."""
    classes: list[type[BatchAugment]] = [Mixup, CutMix]
    return [build_named("batch augment", classes, config) for config in configs]
