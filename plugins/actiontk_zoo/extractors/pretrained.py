"""A frozen image or video transformer, as an extractor of features."""

import json
import math
from collections import deque
from collections.abc import Callable, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from actiontk import EXTRACTORS, Clip, Extractor, Features, Frame, FrameStep, Skeleton, Timing, Video
from actiontk.utils import OnnxModel, at_least
from actiontk_zoo.extractors.frame_selection import (
    ASSUMED_FPS,
    EvenRate,
    TimedFrame,
    spread,
    timed_frames,
)
from actiontk_zoo.extractors.person_crop import NEAR_SECONDS, crop_around, person_boxes
from actiontk_zoo.layers.hub_architecture import model_files

_BATCH_FRAMES = 16
_EXAMPLE_CHANNELS = 8  # The true number is known once the model is loaded.
# Of the network's six tokens for the whole frame, and then its six for the person.
_FRAME_VIEWS, _PERSON_VIEWS = [0, 1], [6, 8, 9, 10, 11]
_NETWORK_FILE, _INPUT_FILE = "model.onnx", "input.json"


class PretrainedFeatures(Extractor):
    """Features from a frozen DINOv2, ViT, CLIP, VideoMAE, V-JEPA 2 or TimeSformer: time x views x channels.

    Views 0 and 1 are the whole frame's summary token and the mean of its patches. ``person`` adds five from
    a square around the main person: its summary, and four bands from head to foot.

    Args:
        model: The model's name on Hugging Face, or its folder.
        frames: Take this many frames, spread over the clip. For a video model it is rounded up to a multiple
            of the number that the model takes at once.
        fps: Instead take up to this many frames a second, for long recordings.
        size: Each picture is scaled to a square of about this side. With None, and always for VideoMAE and
            TimeSformer, it is the size that the model was trained on.
        person: The config of an extractor of skeletons in pixels, such as ``dict(type="BlazePose")``.
    """

    accepts: ClassVar[type[Clip]] = Video
    produces: ClassVar[type[Clip]] = Features

    def __init__(
        self,
        model: str = "facebook/dinov2-small",
        frames: int = 8,
        fps: float | None = None,
        size: int | None = 224,
        person: dict[str, Any] | None = None,
    ) -> None:
        at_least(1, frames=frames, size=1 if size is None else size)
        at_least(0.01, fps=1 if fps is None else fps)
        self.model, self.frames, self.fps, self.size = model, frames, fps, size
        self.needs = [EXTRACTORS.build(person)] if person else []
        if not all(issubclass(needed.produces, Skeleton) for needed in self.needs):
            raise ValueError(f"person must be an extractor of skeletons, unlike {person}")
        self._views = _FRAME_VIEWS + (_PERSON_VIEWS if person else [])

    def example(self, clip: Video) -> Features:
        """Return zeros."""
        return Features(np.zeros((self.frames, len(self._views), _EXAMPLE_CHANNELS), np.float32))

    def weights(self) -> Sequence[Path]:
        """Find or download the model's files."""
        return model_files(self.model)

    def load(self, device: str) -> None:
        """Load the model."""
        from actiontk_zoo.extractors.frozen_transformer import FrozenTransformer  # It imports torch.

        self._transformer = FrozenTransformer(self.model, self.size).to(device).eval()
        self._embed: Callable[[NDArray[np.uint8]], NDArray[np.float32]] = self._transformer.embed
        self._side, self._window = self._transformer.side, self._transformer.window

    def export(self, folder: Path) -> None:
        """Write the network as ONNX, and the size of its input."""
        (folder / _NETWORK_FILE).write_bytes(self._transformer.to_onnx())
        (folder / _INPUT_FILE).write_text(json.dumps({"side": self._side, "frames": self._window}))

    def load_exported(self, folder: Path) -> None:
        """Load what ``export`` wrote."""
        network = OnnxModel(folder / _NETWORK_FILE)
        shape = json.loads((folder / _INPUT_FILE).read_text())
        self._embed = lambda windows: network(windows)[0]
        self._side, self._window = int(shape["side"]), int(shape["frames"])

    def __call__(self, clip: Video, *skeletons: Skeleton) -> Features:
        """Return a clip's features."""
        people = [(person_boxes(skeleton), _seconds(skeleton)) for skeleton in skeletons]

        def pictures(item: TimedFrame) -> TimedFrame:
            crops = [crop_around(item.frame, boxes, times - item.seconds) for boxes, times in people]
            return item._replace(frame=self._squares([item.frame, *crops]))

        group = math.ceil(_BATCH_FRAMES / self._window) * self._window
        if self.fps is None:
            count = math.ceil(self.frames / self._window) * self._window
            groups = batched(spread(timed_frames(clip), count, pictures), group)
        else:
            groups = batched(map(pictures, timed_frames(clip, self.fps)), group)
        values, times = [], []
        for items in groups:
            padded = _stretched(items, self._window)
            values.append(self._features([item.frame for item in padded]))
            step = len(padded) // len(values[-1])
            times += [item.seconds for item in padded[::step] if item.known]
        return Features(np.concatenate(values), np.array(times) if times else None)

    def start(self, timing: Timing) -> FrameStep | None:
        """Follow a long video with an image model. A crop then knows only where the person has been."""
        fps = self.fps or timing.fps
        if self._window > 1 or not fps:
            return None
        limit = EvenRate(fps)
        recent: deque[tuple[float, NDArray[np.float32]]] = deque()

        def step(seconds: float, frame: Frame, *skeletons: Skeleton | None) -> Features | None:
            recent.extend((seconds, person_boxes(each)[-1]) for each in skeletons if each is not None)
            while recent and recent[0][0] < seconds - 2 * NEAR_SECONDS:
                recent.popleft()
            if not limit.admits(seconds):
                return None
            boxes = np.array([box for _, box in recent], np.float32).reshape(-1, 4)
            crops = [crop_around(frame, boxes, np.zeros(len(boxes))) for _ in skeletons]
            return Features(self._features([self._squares([frame, *crops])]), np.array([seconds]))

        return step

    def _squares(self, pictures: Sequence[Frame]) -> Frame:
        """Scale pictures to the model's input: pictures x side x side x 3."""
        squares = []
        for picture in pictures:
            method = cv2.INTER_AREA if min(picture.shape[:2]) >= self._side else cv2.INTER_CUBIC
            squares.append(cv2.resize(picture, (self._side, self._side), interpolation=method))
        return np.stack(squares)

    def _features(self, squares: Sequence[Frame]) -> NDArray[np.float32]:
        """Map time x pictures x side x side x 3, in whole windows, to steps x views x channels."""
        by_picture = np.stack(squares, axis=1)
        tokens = self._embed(by_picture.reshape(-1, self._window, *by_picture.shape[2:]))
        tokens = tokens.reshape(len(by_picture), -1, *tokens.shape[2:])
        return np.concatenate(list(tokens), axis=1)[:, self._views]


def _seconds(skeleton: Skeleton) -> NDArray[np.float64]:
    return np.arange(len(skeleton)) / ASSUMED_FPS if skeleton.times is None else skeleton.times


def _stretched(items: Sequence[TimedFrame], multiple: int) -> list[TimedFrame]:
    """Repeat frames evenly, until their number is a multiple of ``multiple``."""
    count = math.ceil(len(items) / multiple) * multiple
    return [items[index * len(items) // count] for index in range(count)]
