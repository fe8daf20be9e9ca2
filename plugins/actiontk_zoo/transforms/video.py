"""Transforms of video. Random choices are made once a clip, and hold for all its frames."""

import functools
import math
from typing import ClassVar

import cv2
import numpy as np

from actiontk import Clip, Frame, Rng, Transform, Video
from actiontk.utils import at_least, fraction
from actiontk_zoo.transforms.sampling import spread

Size = int | tuple[int, int]  # A side of a square, or height and width.


class VideoTransform(Transform):
    """A transform that needs video."""

    accepts: ClassVar[type[Clip]] = Video


class Resize(VideoTransform):
    """Resize frames. At the start of a pipeline this is done once, and cached. Give one of the options.

    Args:
        short_side: Scale the short side to this, keeping the shape.
        size: Stretch to this height and width.
        max_side: Shrink only frames whose long side is above this, keeping the shape.
    """

    fixed = per_frame = True

    def __init__(
        self, short_side: int | None = None, size: Size | None = None, max_side: int | None = None
    ) -> None:
        given = [value for value in (short_side, size, max_side) if value is not None]
        if len(given) != 1:
            raise ValueError("give exactly one of short_side, size and max_side")
        self.target = _pair(given[0])
        self.short_side, self.max_side = short_side, max_side

    def __call__(self, clip: Video, rng: Rng) -> Video:
        """Return the resized clip."""
        reduced = clip.reduced(self._size)  # A decoder does most of the shrinking for less.
        return reduced.map(lambda frame: resize(frame, self._size(*frame.shape[:2])))

    def _size(self, height: int, width: int) -> tuple[int, int]:
        if self.short_side:
            scale = self.short_side / min(height, width)
        elif self.max_side:
            scale = min(1, self.max_side / max(height, width))
        else:
            return self.target
        return max(1, round(height * scale)), max(1, round(width * scale))


class Crop(VideoTransform):
    """Cut out a window: at a random place in training, and in the centre in testing.

    Args:
        size: The window's side, or its height and width.
        views: In testing, take this many windows, spread across the frame. 3 is the usual three-crop test.
    """

    def __init__(self, size: Size, views: int = 1) -> None:
        at_least(1, views=views)
        self.size, self.views = _pair(size), views

    def __call__(self, clip: Video, rng: Rng) -> list[Clip]:
        """Return the windows."""
        height, width, _ = clip.frame_shape
        slack = height - self.size[0], width - self.size[1]
        if min(slack) < 0:
            raise ValueError(
                f"frames of {height}x{width} are too small to crop {self.size}; resize them first"
            )
        if rng is not None:
            corners = [(int(rng.integers(slack[0] + 1)), int(rng.integers(slack[1] + 1)))]
        elif slack[1] >= slack[0]:
            corners = [(slack[0] // 2, left) for left in spread(slack[1], self.views)]
        else:
            corners = [(top, slack[1] // 2) for top in spread(slack[0], self.views)]
        return [_window(clip, top, left, *self.size) for top, left in corners]


class RandomResizedCrop(VideoTransform):
    """Cut out a window of random area and shape, and resize it. In testing it takes the largest centred one.

    Args:
        size: The result's side, or its height and width. By default each clip keeps its own.
        min_area: The smallest window, as a share of the largest one that has the result's shape.
        max_stretch: The most by which the window's aspect ratio differs from the result's, as a factor.
    """

    def __init__(self, size: Size | None = None, min_area: float = 0.5, max_stretch: float = 4 / 3) -> None:
        fraction(min_area=min_area)
        at_least(1, max_stretch=max_stretch)
        self.size = None if size is None else _pair(size)
        self.min_area, self.max_stretch = min_area, max_stretch

    def __call__(self, clip: Video, rng: Rng) -> Video:
        """Return the resized window."""
        height, width, _ = clip.frame_shape
        frame, size = np.array([height, width]), self.size or (height, width)
        window, place = np.array(size) * (frame / size).min(), np.full(2, 0.5)
        if rng is not None:
            stretch = self.max_stretch ** rng.uniform(-0.5, 0.5)
            window *= math.sqrt(rng.uniform(self.min_area, 1)) * np.array([stretch, 1 / stretch])
            place = rng.random(2)
        sides = window.round().clip(1, frame).astype(int)
        corner = ((frame - sides) * place).round().astype(int)
        return _window(clip, *corner, *sides).map(lambda pixels: resize(pixels, size))


class CropToForeground(VideoTransform):
    """Crop to everything that is not black at some time, as in depth video with the background removed.

    Args:
        threshold: Pixels brighter than this are foreground.
        margin: Added on each side, as a share of the foreground's height and width.
    """

    fixed = True

    def __init__(self, threshold: int = 20, margin: float = 0.05) -> None:
        at_least(0, threshold=threshold, margin=margin)
        self.threshold, self.margin = threshold, margin

    def __call__(self, clip: Video, rng: Rng) -> Video:
        """Return the cropped clip; the whole clip if it is all black."""
        brightest = functools.reduce(np.maximum, clip.frames)
        rows, columns, _ = np.nonzero(brightest > self.threshold)
        if not len(rows):
            return clip
        first, last = np.array([rows.min(), columns.min()]), np.array([rows.max(), columns.max()]) + 1
        margin = ((last - first) * self.margin).round().astype(int)
        corner = np.maximum(first - margin, 0)
        return _window(clip, *corner, *(last + margin - corner))


class FrameDifferences(VideoTransform):
    """Replace each frame by its change to the next, around mid-grey. Put it after the sampler.

    What stands still vanishes, the background and a person's build included. With few training clips, that
    leaves a model much less to latch on to than the action.

    Args:
        gain: The factor on each change.
    """

    def __init__(self, gain: float = 2.0) -> None:
        at_least(0, gain=gain)
        self.gain = gain

    def __call__(self, clip: Video, rng: Rng) -> Video:
        """Return as many frames. The last has no change."""
        frames = list(clip.frames)
        pairs = zip(frames, [*frames[1:], frames[-1]], strict=True)
        changes = [np.asarray(cv2.addWeighted(b, self.gain, a, -self.gain, 128), np.uint8) for a, b in pairs]
        return Video(changes, clip.times)


class FramesAsChannels(VideoTransform):
    """Make one frame of each three: red from the first, green from the second, and blue from the third.

    What stands still keeps its colour, and what moves gets coloured edges. So an image network sees motion,
    and three times the frames for the same work. Put it after the sampler.
    """

    def __call__(self, clip: Video, rng: Rng) -> Video:
        """Return a third of the frames. The last one is repeated to fill its three."""
        frames = list(clip.frames)
        frames += frames[-1:] * (-len(frames) % 3)
        planes = [frame[..., index % 3] for index, frame in enumerate(frames)]
        stacked = [np.stack(planes[start : start + 3], axis=-1) for start in range(0, len(planes), 3)]
        return Video(stacked, None if clip.times is None else clip.times[::3])


def resize(frame: Frame, size: tuple[int, int]) -> Frame:
    """Resize to a height and width without aliasing."""
    height, width = size
    if frame.shape[:2] == size:
        return frame
    # Exact halving is fast, and leaves a ratio at which bilinear filtering misses no pixel.
    while frame.shape[0] >= 2 * height or frame.shape[1] >= 2 * width:
        halved = [
            side // 2 if side >= 2 * goal else side for side, goal in zip(frame.shape, size, strict=False)
        ]
        frame = np.asarray(cv2.resize(frame, (halved[1], halved[0]), interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.resize(frame, (width, height), interpolation=cv2.INTER_LINEAR))


def _window(clip: Video, top: int, left: int, height: int, width: int) -> Video:
    return clip.map(lambda frame: frame[top : top + height, left : left + width])


def _pair(size: Size) -> tuple[int, int]:
    height, width = (size, size) if isinstance(size, int) else size
    at_least(1, size=min(height, width))
    return height, width
