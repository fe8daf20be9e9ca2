"""Finding people with any object detector from ``transformers``."""

from collections.abc import Callable, Sequence
from pathlib import Path

from actiontk import DataError, Frame
from actiontk_zoo.extractors.blazepose.confirm import Estimator, confirm, has_room
from actiontk_zoo.extractors.blazepose.pose import Pose
from actiontk_zoo.extractors.blazepose.region import MARGIN, Box, Region
from actiontk_zoo.hub import model_file

_FILES = ("model.safetensors", "config.json", "preprocessor_config.json")
_MIN_SCORE = 0.5
_PERSON = ("person", "people", "pedestrian", "human")
_PAUSE = 15  # Frames from one detection to the next, which takes as long as a hundred poses on a CPU.


def detector_files(name: str) -> list[Path]:
    """Find or download the files of a detector, given as a Hugging Face repository or a folder."""
    return [model_file(name, filename) for filename in _FILES]


class ObjectDetector:
    """Returns the boxes of the people in a frame."""

    def __init__(self, name: str, device: str) -> None:
        from transformers import AutoImageProcessor, AutoModelForObjectDetection

        folder = detector_files(name)[0].parent
        options = {"local_files_only": True, "trust_remote_code": False}
        try:
            self._processor = AutoImageProcessor.from_pretrained(folder, **options)
            model = AutoModelForObjectDetection.from_pretrained(folder, use_safetensors=True, **options)
        except Exception as error:  # The library's errors have no common base.
            cause = " ".join(str(error).split())[:300]
            raise DataError(f"{name} cannot be loaded as an object detector: {cause}") from error
        self._model = model.to(device).eval()
        self._classes = [index for index, label in model.config.id2label.items() if label.lower() in _PERSON]
        if not self._classes:
            raise DataError(f"The detector {name} has no class named 'person'.")

    def __call__(self, frame: Frame) -> list[Box]:
        """Detect the people in an RGB frame."""
        import torch

        inputs = self._processor(frame.copy(), input_data_format="channels_last", return_tensors="pt")
        with torch.inference_mode():
            outputs = self._model(**inputs.to(self._model.device))
        (found,) = self._processor.post_process_object_detection(
            outputs, threshold=_MIN_SCORE, target_sizes=[frame.shape[:2]]
        )
        detections = zip(found["labels"].tolist(), found["boxes"].tolist(), strict=True)
        return [tuple(box) for label, box in detections if label in self._classes]


class BoxSearch:
    """Runs an object detector on a whole frame now and then, and checks its boxes from the largest down."""

    def __init__(self, detect: Callable[[Frame], list[Box]], estimate: Estimator, people: int) -> None:
        self._detect, self._estimate, self._people = detect, estimate, people
        self._wait = 0

    def extend(self, frame: Frame, poses: list[Pose], lost: Sequence[Region]) -> None:
        """Add newcomers to the poses that are known in the next frame."""
        self._wait -= _PAUSE // 3 if lost else 1
        if self._wait > 0:
            return
        self._wait = _PAUSE
        guesses = sorted(map(_regions, self._detect(frame)), key=lambda pair: -pair[0].size)
        for whole, half in guesses:
            if not has_room(poses, self._people, whole):
                return
            pose = confirm(self._estimate, frame, whole, poses, vouched=True)
            if pose := pose or confirm(self._estimate, frame, half, poses):
                poses.append(pose)


def _regions(box: Box) -> tuple[Region, Region]:
    """Return a person's region if the box holds all of them, and if it ends at their hips."""
    left, top, right, bottom = box
    x, side = (left + right) / 2, MARGIN * max(right - left, bottom - top, 1)
    return Region(x, (top + bottom) / 2, side), Region(x, bottom, 2 * side)
