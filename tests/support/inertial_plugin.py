"""A plugin that adds a kind of clip: a sensor on the wrist. It uses only public names.

Its data is synthetic. The skeleton shows which way an arm swings; the sensor, whether the hand shakes.
"""

from dataclasses import dataclass

import numpy as np
from torch import nn

from actiontk import ActionDataset, Backbone, Clip, Layout, Record, Skeleton, Source, Splits

ARM = Layout.from_chains("arm", "shoulder elbow hand", "0-1-2", centre=0)
CLASSES = ["across", "across, shaking", "upwards", "upwards, shaking"]


@dataclass(frozen=True, eq=False)
class Inertial(Clip):
    """Readings of an accelerometer and a gyroscope: time x 6."""

    kind = "inertial"
    readings: np.ndarray

    def __len__(self):
        return len(self.readings)

    @property
    def frame_shape(self):
        return self.readings.shape[1:]

    def take(self, indices):
        return Inertial(self.readings[indices])

    def to_array(self):
        return self.readings

    def to_bytes(self):
        return self.readings.astype("<f4").tobytes()

    @classmethod
    def from_bytes(cls, data):
        return cls(np.frombuffer(data, "<f4").reshape(-1, 6).copy())


class InertialNet(Backbone):
    """One convolution over time."""

    accepts = Inertial
    axes = ("time",)

    def __init__(self, in_channels, width=16):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv1d(in_channels, width, 3), nn.BatchNorm1d(width), nn.ReLU())

    def forward(self, x):
        return (self.layers(x.transpose(1, 2)),)


@dataclass(frozen=True)
class Wrist(Source):
    clip_type = Inertial
    shaking: bool
    seed: int

    def read(self):
        noise = np.random.default_rng(self.seed).normal(0, 1 if self.shaking else 0.1, (50, 6))
        return Inertial(noise.astype(np.float32))


@dataclass(frozen=True)
class Swing(Source):
    clip_type = Skeleton
    axis: int
    seed: int

    def read(self):
        joints = np.random.default_rng(self.seed).normal(1, 0.05, (20, 1, 3, 2))
        joints[:, 0, 2, self.axis] += np.sin(np.linspace(0, np.pi, 20))
        return Skeleton(joints.astype(np.float32), ARM)


class Wearables(ActionDataset):
    """Synthetic gestures, as a skeleton and as inertial readings."""

    def examples(self):
        return [Swing(0, 0).read(), Wrist(False, 0).read()]

    def splits(self, kinds):
        # Classes that look alike to a stream get the very same clips, so that it cannot pass 50%.
        records = [
            Record(f"{take}-{k}", k, {"skeleton": Swing(k // 2, take), "inertial": Wrist(k % 2 == 1, take)})
            for take in range(12)
            for k in range(4)
        ]
        return Splits(CLASSES, train=records[:32], test=records[32:])
