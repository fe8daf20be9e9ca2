"""An extractor of motion features, which needs no weights and no person."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from actiontk import Clip, Extractor, Features, Video
from actiontk.utils import at_least
from actiontk_zoo.extractors.frame_selection import EvenRate, TimedFrame, spread, timed_frames
from actiontk_zoo.extractors.motion_histograms import CHANNELS, SIDE, histograms, without_left_and_right
from actiontk_zoo.extractors.optical_flow import PIXELS, FlowEstimator, Map, Motion, small_grey

Pair = tuple[TimedFrame, TimedFrame]
Squares = NDArray[np.float64]  # For each step: the x and y of the centre, and the side.

_MAX_FPS = 18.0  # Every second frame of a video at 24 to 30 fps is compared with the one before.
_PERIOD = 1 / 15  # Speeds are measured over this many seconds, whatever the video's rate.
_FOLLOW_SECONDS = 0.2  # The following region's path is smoothed over about this long.
_DEVIATIONS = 4.5  # A region's side, in standard deviations of where the motion is.
_MIN_REGION = 16.0
_BLOCK_SECONDS = 2.0
_DECODED_SIDE = 160
_VIEWS = 3


class MotionFeatures(Extractor):
    """Histograms of optical flow around whatever moves: time x 3 views x 544 values.

    View 0 follows the motion, and is the same for a clip and its mirror image. View 1 is a fixed region
    around the motion. The camera's movement is taken out of both. View 2 is the whole frame, as it is.

    Args:
        frames: Describe at most this many moments, spread over the clip.
        fps: Instead describe up to this many moments a second, for long recordings.
    """

    accepts: ClassVar[type[Clip]] = Video
    produces: ClassVar[type[Clip]] = Features
    enough_pixels = PIXELS

    def __init__(self, frames: int = 32, fps: float | None = None) -> None:
        at_least(1, frames=frames)
        at_least(0.01, fps=1 if fps is None else fps)
        self.frames = frames
        self.fps = fps

    def example(self, clip: Video) -> Features:
        """Return zeros."""
        return Features(np.zeros((self.frames, _VIEWS, CHANNELS), np.float32))

    def __call__(self, clip: Video) -> Features:
        """Describe a clip."""
        blocks: Iterable[Sequence[tuple[TimedFrame, TimedFrame]]]
        if self.fps is None:
            blocks = [spread(_pairs(clip), self.frames, lambda pair: pair)]
        else:
            limit = EvenRate(self.fps)
            due = (pair for pair in _pairs(clip) if limit.admits(pair[0].seconds))
            blocks = batched(due, max(1, round(min(self.fps, _MAX_FPS) * _BLOCK_SECONDS)))
        values, starts = [], []
        for block in blocks:
            values.append(_describe(block))
            starts += [first.seconds for first, _ in block if first.known]
        return Features(np.concatenate(values), np.array(starts) if starts else None)


def _pairs(clip: Video) -> Iterator[Pair]:
    """Yield successive small frames, a fixed time apart. A clip too short for that is a still picture."""
    chosen = timed_frames(clip.reduced(_DECODED_SIDE), _MAX_FPS)
    frames = (item._replace(frame=small_grey(item.frame)) for item in chosen)
    first = before = next(frames)
    for after in frames:
        yield before, after
        before = after
    if before is first:
        yield first, first._replace(seconds=first.seconds + _PERIOD)


def _describe(pairs: Sequence[Pair]) -> Map:
    """Return steps x views x channels."""
    estimate = FlowEstimator()
    steps = [estimate(before.frame, after.frame) for before, after in pairs]
    motion = Motion(*map(np.stack, zip(*steps, strict=True)))
    seconds = np.array([before.seconds for before, _ in pairs])
    periods = (np.array([after.seconds for _, after in pairs]) - seconds) / _PERIOD
    following, fixed = _regions(motion.own_flow, seconds)
    height, width = motion.picture.shape[1:3]
    whole = np.tile([width / 2, height / 2, max(width, height)], (len(pairs), 1))

    def view(flow: Map, squares: Squares) -> Map:
        maps = np.concatenate([motion.picture, flow, motion.change], axis=-1)
        crops = np.stack([_crop(*each) for each in zip(maps, squares, strict=True)])
        speed = (SIDE / squares[:, 2] / periods).astype(np.float32)  # To the crop's pixels in a period.
        return histograms(crops[..., :1], crops[..., 1:3] * speed[:, None, None, None], crops[..., 3:])

    views = [
        without_left_and_right(view(motion.own_flow, following)),
        view(motion.own_flow, fixed),
        view(motion.flow, whole),
    ]
    return np.stack(views, axis=1).reshape(len(pairs), _VIEWS, CHANNELS)


def _regions(flow: Map, seconds: NDArray[np.float64]) -> tuple[Squares, Squares]:
    """Return a square that follows the centre of the motion, and one that stays around all of it."""
    speed = np.hypot(flow[..., 0], flow[..., 1])
    energy = np.sqrt(speed) + 1e-6
    profiles = energy.sum(1, np.float64), energy.sum(2, np.float64)  # Along x, and along y.
    mass = profiles[0].sum(1)
    centres = np.stack([profile @ np.arange(profile.shape[1]) / mass for profile in profiles], axis=1)

    def squares(nearness: NDArray[np.float64]) -> Squares:
        weights = nearness * mass
        path = weights @ centres / weights.sum(1, keepdims=True)
        variance = 0.0
        for profile, middle in zip(profiles, path.T, strict=True):
            offsets = np.arange(profile.shape[1]) - middle[:, None]
            variance += (profile * offsets**2).sum() / mass.sum() / 2
        side = max(_DEVIATIONS * variance**0.5, _MIN_REGION)
        return np.column_stack([path, np.full(len(path), side)])

    gaps = (seconds - seconds[:, None]) / _FOLLOW_SECONDS
    return squares(np.exp(-(gaps**2) / 2)), squares(np.ones_like(gaps))


def _crop(maps: Map, square: NDArray[np.float64]) -> Map:
    """Cut a square out at twice the size and halve it, since a warp cannot average pixels."""
    x, y, side = square
    step = side / (2 * SIDE)
    corner = (step - side) / 2
    matrix = np.array([[step, 0, x + corner], [0, step, y + corner]])
    large = cv2.warpAffine(maps, matrix, (2 * SIDE, 2 * SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return np.asarray(cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
