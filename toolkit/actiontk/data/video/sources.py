"""Sources of video: a file, a segment of one, and a folder of frames."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from actiontk.data.clips import Clip, Video
from actiontk.data.limits import MAX_FRAMES
from actiontk.data.read_options import ReadOptions
from actiontk.data.sources import FileSource
from actiontk.data.video.decoder import FileFrames
from actiontk.data.video.image_frames import ImageFrames
from actiontk.errors import DataError, some
from actiontk.files import is_visible

VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in """264 265 3g2 3gp asf avi divx dv f4v flv gif h264 h265 hevc m2ts m2v m4v mjpeg mkv mov
    mp4 mpeg mpg mts mxf ogv qt rm rmvb ts vob webm wmv y4m""".split()  # noqa: SIM905
)
IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
_NUMBER = re.compile(r"(\d+)(?:[.,](\d+))?")
_OPTICAL_FLOW = ("flow_x_", "flow_y_", "x_", "y_")  # Frame extractors write these beside the frames.


@dataclass(frozen=True)
class VideoFile(FileSource):
    """A video file, or its frames ``start:stop``."""

    clip_type: ClassVar[type[Clip]] = Video
    start: int = 0
    stop: int | None = None

    def read(self) -> Video:
        """Return a video that is decoded frame by frame, and never held whole."""
        return Video(FileFrames(self.path, self.start, self.stop))


@dataclass(frozen=True)
class VideoSegment(FileSource):
    """The frames of a video file that appear from ``start`` seconds until just before ``end``."""

    clip_type: ClassVar[type[Clip]] = Video
    start: float
    end: float | None = None

    def __str__(self) -> str:
        return f"{self.path} from {self.start:g} s" + ("" if self.end is None else f" to {self.end:g} s")

    def read(self) -> Video:
        """Return a video that is decoded from the last key frame before ``start``."""
        return Video(FileFrames(self.path, seconds=(self.start, math.inf if self.end is None else self.end)))


@dataclass(frozen=True)
class FrameFolder(FileSource):
    """A folder of numbered images, or those at positions ``start:stop``, counted from 0.

    With ``fps`` its frames have times, and the folder's first image is at 0 s.
    """

    clip_type: ClassVar[type[Clip]] = Video
    reading_options: ClassVar[tuple[str, ...]] = ("fps",)
    start: int = 0
    stop: int | None = None
    fps: float | None = None

    def with_options(self, options: ReadOptions) -> "FrameFolder":
        """Return the same folder, at the options' rate if it has none."""
        return replace(self, fps=self.fps or options.fps)

    def read(self) -> Video:
        """Return a video whose images are read when they are used."""
        video = self.read_recording()
        if len(video) > MAX_FRAMES:
            raise DataError(f"{self.path} has {len(video):,} frames; the limit for a clip is {MAX_FRAMES:,}.")
        return video

    def read_recording(self) -> Video:
        """Return the video, however long it is."""
        try:
            images = self._sequence()
        except OSError as error:
            raise DataError(f"{self.path} cannot be read as a folder of frames: {error.strerror}.") from error
        chosen = images[self.start : self.stop]
        if not chosen:
            raise DataError(f"{self.path} has {len(images)} images, so there is no frame {self.start}.")
        if (self.stop or 0) > 1.1 * len(images) + 2:  # Lists are often out by a frame or two.
            raise DataError(f"{self.path} has {len(images)} images, but {self.stop} are asked for.")
        times = (self.start + np.arange(len(chosen))) / self.fps if self.fps else None
        return Video(ImageFrames(chosen, times))

    def _images(self) -> list[Path]:
        """List the images in order."""
        images = [
            item
            for item in sorted(self.path.iterdir())
            if item.suffix.lower() in IMAGE_SUFFIXES and is_visible(item.name)
        ]
        return _in_order(images)

    def _sequence(self) -> list[Path]:
        """Leave out images that are not part of the numbered series, such as a thumbnail."""
        images, by_prefix = self._images(), defaultdict(list)
        for image in images:
            number = _NUMBER.search(image.stem)
            if number:
                by_prefix[image.stem[: number.start()].lower()].append(image)
        series = {prefix: group for prefix, group in by_prefix.items() if len(group) > 1} or by_prefix
        found = [group for prefix, group in series.items() if prefix not in _OPTICAL_FLOW]
        found = found or list(series.values())
        if len(found) > 1:
            firsts = some([group[0].name for group in found])
            raise DataError(
                f"{self.path} holds several series of images: {firsts}. Give each its own folder."
            )
        return found[0] if found else images


def _in_order(images: list[Path]) -> list[Path]:
    """Sort images by the numbers in their names: 2 before 10, and 1.25 before 1.5.

    Digits after a point are a counter if some end in 0, as in ``take1.9`` and ``take1.10``. A time is
    written either without such zeros or with a fixed number of digits, which sorts rightly as a counter.
    """
    numbers = {image: _NUMBER.findall(image.stem) for image in images}
    counters = {
        place
        for found in numbers.values()
        for place, (_, digits) in enumerate(found)
        if digits.endswith("0") and len(digits) > 1
    }

    def key(image: Path) -> list[tuple[str, int, float]]:
        texts = _NUMBER.split(image.stem.lower())[::3]
        parts = []
        for place, (whole, digits) in enumerate(numbers[image]):
            after_point = int(digits or 0) if place in counters else float(f"0.{digits}")
            parts.append((texts[place], int(whole), after_point))
        return [*parts, (texts[-1], -1, 0)]

    return sorted(images, key=key)
