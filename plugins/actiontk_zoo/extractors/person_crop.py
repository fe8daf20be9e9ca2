"""The part of a frame that shows the main person."""

import numpy as np
from numpy.typing import NDArray

from actiontk import Frame, Skeleton

_VISIBLE = 0.5
_MARGIN = 1.3  # The crop's side, over the longer side of the joints' box.
_MIN_SIDE = 0.15  # The least side of a crop, as a share of the frame's shorter side.
NEAR_SECONDS = 0.5  # A crop holds the person for this long before and after its frame, so that it is steady.


def person_boxes(skeleton: Skeleton) -> NDArray[np.float32]:
    """Return the first body's left, top, right and bottom in each frame, or NaN where it is not seen."""
    points = skeleton.joints[:, 0, :, :2]
    seen = np.broadcast_to(skeleton.present[:, :1], points.shape[:2])
    if skeleton.scores is not None:
        seen = seen & (skeleton.scores[:, 0] >= _VISIBLE)
    points = np.where(seen[..., None], points, np.nan)
    return np.concatenate([np.fmin.reduce(points, axis=1), np.fmax.reduce(points, axis=1)], axis=1)


def crop_around(frame: Frame, boxes: NDArray[np.float32], gaps: NDArray[np.float64]) -> Frame:
    """Return a square around the person, as far as the frame allows. With nobody, return the middle one.

    Args:
        frame: The picture.
        boxes: What ``person_boxes`` returns.
        gaps: The seconds between each box and the frame.
    """
    size = np.array(frame.shape[1::-1])
    seen = ~np.isnan(boxes[:, 0])
    centre, side = size / 2, float(size.min())
    if seen.any():
        distances = np.abs(gaps[seen])
        near = boxes[seen][distances <= distances.min() + NEAR_SECONDS]
        low, high = np.clip(near[:, :2].min(0), 0, size), np.clip(near[:, 2:].max(0), 0, size)
        centre = (low + high) / 2
        side = max(_MARGIN * (high - low).max(), _MIN_SIDE * size.min(), 1)
    extent = np.minimum(round(side), size)
    left, top = np.clip(np.round(centre - extent / 2), 0, size - extent).astype(int)
    return frame[top : top + extent[1], left : left + extent[0]]
