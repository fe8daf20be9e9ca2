"""The ``BlazePose`` extractor."""

import itertools
import math
import shutil
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from actiontk import (
    MAX_PEOPLE,
    Clip,
    ConfigError,
    Extractor,
    Frame,
    FrameStep,
    Skeleton,
    Timing,
    Video,
)
from actiontk.utils import at_least
from actiontk_zoo.extractors.blazepose import weights
from actiontk_zoo.extractors.blazepose.box_search import BoxSearch
from actiontk_zoo.extractors.blazepose.detector import BlazeDetector
from actiontk_zoo.extractors.blazepose.landmarks import Landmarker
from actiontk_zoo.extractors.blazepose.object_detector import ObjectDetector, detector_files
from actiontk_zoo.extractors.blazepose.slots import LiveSlots, arrange, to_skeleton
from actiontk_zoo.extractors.blazepose.tile_search import TileSearch
from actiontk_zoo.extractors.blazepose.tracker import Search, Tracker
from actiontk_zoo.extractors.frame_selection import ASSUMED_FPS, EvenRate, timed_frames


class BlazePose(Extractor):
    """Skeletons of the people in a video, in the layout ``mediapipe33``, with scores, times and ids.

    A joint is x and y in the frame's pixels, and its depth from the hips on the same scale.

    Args:
        people: How many people are followed at once. The most prominent is the first body.
        fps: Estimate at most this many frames a second. By default, every frame.
        max_frames: Estimate at most this many frames of a clip, spread over all of it.
        detector: A ``transformers`` object detector, as a Hugging Face repository or a folder, which finds
            people in place of BlazePose's own. It is far slower.
    """

    accepts: ClassVar[type[Clip]] = Video
    produces: ClassVar[type[Clip]] = Skeleton

    def __init__(
        self,
        people: int = 2,
        fps: float | None = None,
        max_frames: int | None = None,
        detector: str | None = None,
    ) -> None:
        if not 1 <= people <= MAX_PEOPLE:
            raise ValueError(f"people must be from 1 to {MAX_PEOPLE}, not {people}")
        if fps is not None and not fps > 0:
            raise ValueError(f"fps must be above 0, not {fps}")
        if max_frames is not None:
            at_least(1, max_frames=max_frames)
        self.people, self.fps, self.max_frames, self.detector = people, fps, max_frames, detector

    def example(self, clip: Video) -> Skeleton:
        """Return a skeleton of nobody."""
        return to_skeleton([{}] * len(clip), self.people)

    def weights(self) -> list[Path]:
        """Find or download the two BlazePose files, and those of ``detector``."""
        return weights.model_files() + (detector_files(self.detector) if self.detector else [])

    def load(self, device: str) -> None:
        """Load the models. BlazePose runs on one CPU thread, so only ``detector`` uses the device."""
        self._load_blazepose(weights.model_files())
        if self.detector:
            self._object_detector = ObjectDetector(self.detector, device)

    def export(self, folder: Path) -> None:
        """Copy the two BlazePose files."""
        if self.detector:
            raise ConfigError(f"The detector {self.detector!r} needs torch, so it cannot be exported.")
        for path in weights.model_files():
            shutil.copyfile(path, folder / path.name)

    def load_exported(self, folder: Path) -> None:
        """Load the files that ``export`` copied."""
        self._load_blazepose(weights.files_in(folder))

    def tracker(self) -> Tracker:
        """Return a tracker for one video, which takes its frames one at a time. Call ``load`` first."""
        search: Search
        if self.detector:
            search = BoxSearch(self._object_detector, self._landmarker, self.people)
        else:
            search = TileSearch(self._blaze_detector, self._landmarker, self.people)
        return Tracker(self._landmarker, search, self.people)

    def __call__(self, clip: Video) -> Skeleton:
        """Return the skeletons in a video. Where nobody is found, they are all zero."""
        tracker = self.tracker()
        frames, seconds = [], []
        # Assumed times matter once frames are skipped, since they then say which frames are left.
        has_times = self.fps is not None or self.max_frames is not None
        for item in itertools.islice(timed_frames(clip, self._rate(clip)), self.max_frames):
            frames.append(tracker.push(item.frame, item.seconds))
            seconds.append(item.seconds)
            has_times = has_times or item.known
        skeleton = to_skeleton(arrange(frames, self.people), self.people)
        return replace(skeleton, times=np.array(seconds) if has_times else None)

    def start(self, timing: Timing) -> FrameStep:
        """Follow a long or live video, at the rate of the training clips' skeletons."""
        tracker, slots = self.tracker(), LiveSlots(self.people)
        # `max_frames` may have lowered the rate of the training clips below `fps`.
        limit = EvenRate((timing.fps if self.max_frames else None) or self.fps or math.inf)

        def step(seconds: float, frame: Frame) -> Skeleton | None:
            if not limit.admits(seconds):
                return None
            skeleton = to_skeleton([slots.place(tracker.push(frame, seconds))], self.people)
            return replace(skeleton, times=np.array([seconds]))

        return step

    def _load_blazepose(self, files: list[Path]) -> None:
        self._blaze_detector, self._landmarker = BlazeDetector(files[0]), Landmarker(files[1])

    def _rate(self, clip: Video) -> float | None:
        """Return the frames a second at which a clip stays within ``fps`` and ``max_frames``."""
        if self.max_frames is None or len(clip) <= self.max_frames:
            return self.fps
        period = 1 / ASSUMED_FPS if clip.times is None else np.ptp(clip.times) / (len(clip) - 1)
        allowed = self.max_frames / (len(clip) * period) if period else math.inf
        return min(allowed, self.fps or math.inf)
