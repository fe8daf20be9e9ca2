"""MoveNet's output as it comes from the model: COCO's joints, each as y, x and a score."""

from typing import Any

from numpy.typing import NDArray

from actiontk import Detections
from actiontk_zoo.layouts import COCO17

_SINGLE_POSE = (1, 1, 17, 3)
# Six people, each as 17 joints, a box and a score. People often save it without the batch's axis.
_MULTI_POSE = ((1, 6, 56), (6, 56))
FRAME_SHAPES = (_SINGLE_POSE, *_MULTI_POSE)


def detections(values: NDArray[Any]) -> Detections:
    """Read a stack of outputs, each of one of ``FRAME_SHAPES``."""
    joints = len(COCO17)
    if values.shape[1:] == _SINGLE_POSE:
        return Detections.from_array(values[:, 0][..., [1, 0, 2]], coordinates=2, layout=COCO17)
    poses = values[..., : 3 * joints].reshape(len(values), values.shape[-2], joints, 3)[..., [1, 0, 2]]
    # The model lists people by their scores, so a row is not the same person from frame to frame.
    frames = {number: [(pose, None) for pose in people] for number, people in enumerate(poses)}
    return Detections.from_frames(frames, coordinates=2, layout=COCO17)
