"""A data set: labelled records, each with a source that reads one clip."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from actiontk import ActionDataset, Clip, Record, Skeleton, Source, Splits
from actiontk_example.layout import ARM

GESTURES = {"wave": (1, 0), "pump": (0, 1), "stir": (1, 1)}  # How far the hand moves along x and y.


@dataclass(frozen=True)
class Gesture(Source):
    """One clip. For a file, subclass ``FileSource`` instead, and read ``self.path``."""

    clip_type = Skeleton
    name: str
    seed: tuple[int, ...]

    def read(self) -> Skeleton:
        """Return time x bodies x joints x coordinates."""
        rng = np.random.default_rng(self.seed)
        phase = np.linspace(0, 2 * np.pi, rng.integers(20, 40)) + rng.uniform(0, 2 * np.pi)
        hand = np.stack([np.cos(phase), np.sin(phase)], -1) * GESTURES[self.name] + (2, 0)
        joints = hand[:, None, None] * np.linspace(0, 1, len(ARM))[:, None] + rng.uniform(1, 2, 2)
        return Skeleton((joints + rng.normal(0, 0.05, joints.shape)).astype(np.float32), ARM)


class ExampleData(ActionDataset):
    """Synthetic arm gestures, as skeletons.

    Args:
        clips: Clips of each class, in training and again in testing.
    """

    # Name an option `root` to receive --data-root. Touch no file before `splits`.
    def __init__(self, clips: int = 16) -> None:
        self.clips = clips

    def examples(self) -> Sequence[Clip]:
        """Return a blank clip of each kind on offer, with which a config is checked."""
        return [Skeleton(np.ones((30, 1, len(ARM), 2), np.float32), ARM)]

    def splits(self, kinds: Collection[str]) -> Splits:
        """List the records. Nothing is read yet."""
        train, test = (
            [
                Record(f"{split}/{name}{take}", label, {"skeleton": Gesture(name, (number, label, take))})
                for label, name in enumerate(GESTURES)
                for take in range(self.clips)
            ]
            for number, split in enumerate(["train", "test"])
        )
        return Splits(list(GESTURES), train=train, test=test, notes=["This data is synthetic."])
