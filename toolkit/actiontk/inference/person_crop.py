"""The part of a picture that shows one person."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from actiontk.data.clips import Skeleton, Video
from actiontk.data.drawing import seen_joints
from actiontk.data.video.frames import Frame

Box = tuple[float, float, float, float]  # Left, top, right and bottom.
Region = NDArray[np.intp]  # The same, in whole pixels within a frame.

_MARGIN = 0.5  # Around a person, as a share of their height or width, whichever is larger.
_SMALLEST = 16  # Pixels.


def box_of(skeleton: Skeleton) -> Box:
    """Return the box around every joint that is seen, in any frame."""
    points = skeleton.joints[seen_joints(skeleton)][:, :2]
    left, top, right, bottom = np.concatenate([points.min(0), points.max(0)]).tolist()
    return left, top, right, bottom


def still_crop(person: Skeleton, others: Sequence[Skeleton], frame_shape: Sequence[int]) -> Region:
    """Return one region for a whole clip. Its margin stops halfway to anyone who keeps apart."""
    own = np.array(box_of(person))
    sizes = [_size(box_of(person.take(np.array([index])))) for index in range(len(person))]
    region = own + _MARGIN * np.median(sizes) * np.array([-1, -1, 1, 1])
    for other in (np.array(box_of(skeleton)) for skeleton in others):
        gaps = np.concatenate([own[:2] - other[2:], other[:2] - own[2:]])  # Beyond each side of the person.
        side = int(gaps.argmax())
        if gaps[side] > 0:
            outwards = -1 if side < 2 else 1
            margin = min(abs(region[side] - own[side]), gaps[side] / 2)
            region[side] = own[side] + outwards * margin
    frame = np.array(frame_shape[1::-1])
    corners = region.reshape(2, 2).clip(0, frame)
    return _placed(corners.mean(0), corners[1] - corners[0], frame)


def isolate(box: Box, frame: Frame, previous: Frame | None) -> Frame:
    """Return the previous picture with only the part around a box renewed, so that others stand still.

    A crop that followed the person would hide how they move through the scene.
    """
    if previous is None:
        return frame
    corners = np.array(box).reshape(2, 2)
    size = corners[1] - corners[0] + _MARGIN * _size(box)
    left, top, right, bottom = _placed(corners.mean(0), size, np.array(frame.shape[1::-1])).tolist()
    picture = previous.copy()
    picture[top:bottom, left:right] = frame[top:bottom, left:right]
    return picture


def crop(video: Video, region: Region) -> Video:
    """Cut a region out of each frame."""
    left, top, right, bottom = region.tolist()
    return video.map(lambda frame: np.ascontiguousarray(frame[top:bottom, left:right]))


def _size(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])


def _placed(centre: NDArray[np.float64], size: NDArray[np.float64], frame: NDArray[np.intp]) -> Region:
    """Return a region of about this centre and size, moved and shrunk to lie within the frame."""
    sides = size.round().clip(min=_SMALLEST).clip(max=frame)
    corner = (centre - sides / 2).round().clip(0, frame - sides)
    return np.concatenate([corner, corner + sides]).astype(np.intp)
