"""A synthetic data set that needs no download, and on which only fusion can get every class right.

Its classes come in pairs. Two pairs differ only in a held object, which a skeleton does not show. Two differ
only in whether a limb moves towards the camera or away from it, which the flat picture does not show.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from actiontk import ActionDataset, Clip, Frame, Layout, ReadOptions, Record, Skeleton, Source, Splits, Video
from actiontk.utils import at_least

LAYOUT = Layout.from_chains(
    "stick13",
    """spine_base shoulder_centre head left_shoulder left_elbow left_hand right_shoulder right_elbow
    right_hand left_knee left_foot right_knee right_foot""",
    "0-1-2 1-3-4-5 1-6-7-8 0-9-10 0-11-12",
    centre=0,
)
HEAD, LEFT_ELBOW, LEFT_HAND, RIGHT_ELBOW, RIGHT_HAND, RIGHT_KNEE, RIGHT_FOOT = 2, 4, 5, 7, 8, 11, 12
# The bone that ends at each joint: its length in metres, and its angle at rest in degrees from straight down.
LENGTHS = np.array([0, 0.5, 0.22, 0.17, 0.3, 0.28, 0.17, 0.3, 0.28, 0.43, 0.43, 0.43, 0.43])
REST = np.array([0, 180, 180, -90, -15, -10, 90, 15, 10, -14, -5, 14, 5])
VIEW_METRES = 2.6


class Action(NamedTuple):
    """For each moving bone, its turn in the picture's plane and out of it, in degrees; and what is held."""

    turns: dict[int, tuple[float, float]]
    holds: bool = False


def _wave(holds: bool) -> Action:
    return Action({RIGHT_ELBOW: (95, 0), RIGHT_HAND: (160, 0)}, holds)


def _lift(holds: bool) -> Action:
    return Action(
        {LEFT_ELBOW: (-80, 0), LEFT_HAND: (-85, 0), RIGHT_ELBOW: (80, 0), RIGHT_HAND: (85, 0)}, holds
    )


def _kick(direction: int) -> Action:
    return Action({RIGHT_KNEE: (30, 45 * direction), RIGHT_FOOT: (50, 55 * direction)})


def _reach(direction: int) -> Action:
    return Action({LEFT_ELBOW: (-70, 40 * direction), LEFT_HAND: (-110, 50 * direction)})


ACTIONS = {
    "wave": _wave(holds=False),
    "wave a ball": _wave(holds=True),
    "raise arms": _lift(holds=False),
    "raise a ball": _lift(holds=True),
    "kick forwards": _kick(1),
    "kick backwards": _kick(-1),
    "reach forwards": _reach(1),
    "reach backwards": _reach(-1),
}


def act(action: Action, rng: np.random.Generator) -> NDArray[np.float32]:
    """Return frames x joints x 3 of a figure of random build and place, doing an action at its own pace."""
    frames = int(rng.integers(24, 41))
    phase = np.linspace(0, rng.uniform(1, 2), frames) + rng.random()
    effort = rng.uniform(0.8, 1.1) * np.sin(np.pi * phase) ** 2
    turns = np.array([action.turns.get(joint, (0, 0)) for joint in range(len(LAYOUT))])
    posture = REST + rng.normal(0, 4, len(LAYOUT))
    sideways = np.outer(effort, turns[:, 0]) + posture
    forwards = np.outer(effort, turns[:, 1])
    sideways, forwards = np.radians(sideways), np.radians(forwards)
    directions = np.stack(
        [np.sin(sideways) * np.cos(forwards), -np.cos(sideways) * np.cos(forwards), -np.sin(forwards)], -1
    )
    joints = directions * LENGTHS[:, None] * rng.uniform(0.85, 1.1)
    joints[:, 0] = rng.uniform(-0.2, 0.2), rng.uniform(-0.15, 0.1), rng.uniform(2.5, 3.5)
    for parent, joint in LAYOUT.bones:
        joints[:, joint] += joints[:, parent]
    return np.asarray(joints + rng.normal(0, 0.005, joints.shape), np.float32)


def draw(joints: NDArray[np.float32], holds: bool, size: int, rng: np.random.Generator) -> list[Frame]:
    """Render a figure without perspective, so that depth leaves no trace."""
    background, ink, ball = (
        rng.uniform(10, 80, 3),
        rng.uniform(170, 255, 3),
        rng.uniform((200, 40, 0), (255, 120, 60)),
    )
    points = joints[..., 0] + 1j * joints[..., 1]  # frames x joints, as complex numbers
    axis = ((np.arange(size) + 0.5) / size - 0.5) * VIEW_METRES
    pixels = (axis - 1j * axis[:, None]).astype(np.complex64)

    def cover(start: int, end: int, radius: float) -> NDArray[np.float32]:
        """Return how much of each pixel a round-ended stroke covers: frames x height x width x 1."""
        offset, stroke = (
            pixels - points[:, start, None, None],
            (points[:, end] - points[:, start])[:, None, None],
        )
        along = ((offset * stroke.conj()).real / (abs(stroke) ** 2 + 1e-9)).clip(0, 1)
        return np.asarray(
            ((radius - abs(offset - along * stroke)) * size / VIEW_METRES + 0.5).clip(0, 1)[..., None]
        )

    figure = np.maximum.reduce([cover(HEAD, HEAD, 0.13), *(cover(*bone, 0.05) for bone in LAYOUT.bones)])
    picture = background + figure * (ink - background)
    if holds:
        picture += cover(RIGHT_HAND, RIGHT_HAND, 0.19) * (ball - picture)
    return list(picture.round().astype(np.uint8))


@dataclass(frozen=True)
class FigureSkeleton(Source):
    """One performance, as a skeleton."""

    clip_type: ClassVar[type[Clip]] = Skeleton
    action: str
    seed: tuple[int, ...]

    def read(self) -> Skeleton:
        """Generate the clip."""
        return Skeleton(act(ACTIONS[self.action], np.random.default_rng(self.seed))[:, None], LAYOUT)


@dataclass(frozen=True)
class FigureVideo(Source):
    """The same performance, as video."""

    clip_type: ClassVar[type[Clip]] = Video
    action: str
    seed: tuple[int, ...]
    size: int

    def read(self) -> Video:
        """Generate the clip."""
        action, rng = ACTIONS[self.action], np.random.default_rng(self.seed)
        return Video(draw(act(action, rng), action.holds, self.size, rng))


class StickFigures(ActionDataset):
    """Synthetic stick figures as video and skeletons, from a seed. Each stream alone can reach about 75%.

    Args:
        train_clips: Training clips for each of the 8 classes.
        test_clips: Test clips for each class.
        sizes: The frames' side in pixels. With several, clips take them in turn.
        seed: Another seed gives other clips.
    """

    def __init__(
        self, train_clips: int = 40, test_clips: int = 20, sizes: Sequence[int] = (40,), seed: int = 0
    ) -> None:
        at_least(1, train_clips=train_clips, test_clips=test_clips, sizes=min(sizes, default=0))
        at_least(0, seed=seed)
        self.counts = {"train": train_clips, "test": test_clips}
        self.sizes, self.seed = sizes, seed

    def examples(self) -> Sequence[Clip]:
        """Return the first clip of each kind."""
        return [source.read() for source in self._record("train", 0, 0).sources.values()]

    def splits(self, kinds: Collection[str]) -> Splits:
        """Return the records. The clips are generated when they are read."""
        train, test = (
            [self._record(split, label, take) for take in range(count) for label in range(len(ACTIONS))]
            for split, count in self.counts.items()
        )
        return Splits(list(ACTIONS), train=train, test=test, notes=["This data is synthetic."])

    def read_options(self) -> ReadOptions:
        """Read one figure."""
        return ReadOptions(LAYOUT, people=1)

    def _record(self, split: str, label: int, take: int) -> Record:
        action, seed = list(ACTIONS)[label], (self.seed, list(self.counts).index(split), label, take)
        size = self.sizes[take % len(self.sizes)]
        sources = {"skeleton": FigureSkeleton(action, seed), "video": FigureVideo(action, seed, size)}
        return Record(f"seed{self.seed}_{split}_{take * len(ACTIONS) + label:05}", label, sources)
