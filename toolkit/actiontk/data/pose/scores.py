"""A pose estimator's scores: telling them from depths, and telling a person from noise."""

import numpy as np
from numpy.typing import NDArray

from actiontk.data.layouts import Layout
from actiontk.data.pose.detections import Detections
from actiontk.data.pose.known_layouts import PICTURE_LAYOUTS
from actiontk.data.read_options import ReadOptions

_HIGHEST_SCORE = 1.5  # The peak of a heat map can be over 1.
_FEWEST_PIXELS = 20
# The share of scores that may be out of range. It is low without pixels, where a height in metres is alike.
_STRAYS_WITH_PIXELS, _STRAYS_WITHOUT = 0.25, 0.01
_FAINT = 0.15  # A top-down estimator scores about 0.05 on an empty picture.


def count_coordinates(found: Detections, layout: Layout, options: ReadOptions) -> int:
    """Return how many of a joint's numbers are its position. Any other is its score."""
    numbers = found.values.shape[-1]
    if found.coordinates:
        return found.coordinates
    if options.coordinates is None:
        return 2 if numbers == 3 and _ends_in_score(found, layout, options) else min(numbers, 3)
    needed = "the training clips have" if options.inferred else "dataset.coordinates asks for"
    needed += f" {options.coordinates} coordinates"
    if numbers - options.coordinates not in (0, 1):
        raise ValueError(f"a joint has {numbers} numbers, but {needed}")
    if numbers == 3 and options.inferred and _contradicts(found, options.coordinates):
        third = "a depth" if options.coordinates == 2 else "a score"
        raise ValueError(f"a joint has {third} as its third number, but {needed}")
    return options.coordinates


def is_faint(scores: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Tell which of poses x joints score so little that they are nobody. All zeros are no scores at all."""
    scored = scores > 0
    return np.asarray(np.where(scored, scores, 0).sum(1) < _FAINT * scored.sum(1))


def _ends_in_score(found: Detections, layout: Layout, options: ReadOptions) -> bool:
    """Tell a score from a depth: it is from 0 to about 1, and belongs to positions in a picture."""
    third, in_pixels = _third_numbers(found)
    if not (third > 0).any():  # A depth of zero was added to make them 3D.
        return False
    allowed = _STRAYS_WITH_PIXELS if in_pixels else _STRAYS_WITHOUT
    if np.mean((third < 0) | (third > _HIGHEST_SCORE)) > (allowed if options.version > 1 else 0):
        return False
    return in_pixels or layout in PICTURE_LAYOUTS


def _contradicts(found: Detections, coordinates: int) -> bool:
    """Tell whether third numbers are plainly not what those of the other clips are."""
    third, in_pixels = _third_numbers(found)
    if not third.any():
        return False
    if coordinates == 3:
        return in_pixels and bool(((third >= 0) & (third <= 1)).all())
    unlike_scores = (third < 0) | ((third > _HIGHEST_SCORE) & (not in_pixels))
    return bool(unlike_scores.mean() > _STRAYS_WITH_PIXELS)


def _third_numbers(found: Detections) -> tuple[NDArray[np.float32], bool]:
    """Return those of the joints that are seen, and whether the first two are pixels."""
    joints = found.values.reshape(-1, 3)
    is_seen = np.isfinite(joints).all(1) & joints.any(1) & (joints[:, 2] != -1)
    seen = joints[is_seen]
    return seen[:, 2], bool((seen[:, :2] > _FEWEST_PIXELS).any())
