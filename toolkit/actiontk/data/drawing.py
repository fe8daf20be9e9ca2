"""Draw skeletons: which way is up, which joints are seen, and the bones between them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from actiontk.data.clips import Indices, Skeleton
from actiontk.data.layouts import Layout
from actiontk.data.opencv import cv2
from actiontk.data.video.frames import Frame

Colour = tuple[int, int, int]

BODY_COLOURS: tuple[Colour, ...] = ((20, 90, 200), (210, 90, 20), (30, 140, 70), (150, 50, 160))  # RGB
_UPPER_JOINTS = ("head", "nose", "neck", "shoulder")
_LOWER_JOINTS = ("hip", "pelvis", "spine_base", "knee", "ankle")


def evenly_spaced(length: int, count: int) -> Indices:
    """Return ``count`` positions from the first to the last of ``length``, such as the frames to draw."""
    return np.linspace(0, length - 1, count).round().astype(np.intp)


def seen_joints(clip: Skeleton) -> NDArray[np.bool_]:
    """Tell which joints have a position: time x bodies x joints."""
    seen = np.asarray(clip.joints.any(-1))
    if clip.joints.shape[-1] > 2 or (clip.joints < 0).any():
        # These are not pixels, so the centre of a body that is present may lie at the origin.
        seen[..., clip.layout.centre] |= seen.any(-1)
    return np.asarray(seen & np.isfinite(clip.joints).all(-1))


def screen_axes(clip: Skeleton) -> NDArray[np.float64]:
    """Return the matrix that turns a clip's coordinates into right, down and, in 3D, depth.

    Pixels count downwards. In 3D, sources differ (y up, y down, z up), so up is where the upper body is.
    Where the joints' names do not tell, y is up.
    """
    if clip.joints.shape[-1] < 3:
        return np.eye(2)
    _, y, z = _towards_head(clip)
    if abs(z) > 3 * abs(y):
        return np.array([[1, 0, 0], [0, 0, 1], [0, -np.sign(z), 0]], float)
    return np.diag([1.0, 1.0 if y < 0 else -1.0, 1.0])


def fit_to_square(clip: Skeleton, side: float, axes: NDArray[np.float64] | None = None) -> NDArray[Any]:
    """Return upright positions from 0 to ``side``, at one scale for the whole clip, and 0 where unseen.

    ``axes`` defaults to the clip's own ``screen_axes``.
    """
    axes = screen_axes(clip) if axes is None else axes
    seen = seen_joints(clip)
    positions = clip.joints[seen][:, : len(axes)] @ axes
    fitted = np.zeros((*seen.shape, len(axes)))
    if len(positions):
        low, high = positions.min(0), positions.max(0)
        extent = (high - low).max() or 1
        fitted[seen] = ((positions - (low + high) / 2) / extent + 0.5) * side
    return fitted


def draw_pose(
    frame: Frame,
    points: NDArray[Any],
    seen: NDArray[np.bool_],
    layout: Layout,
    colour: Colour = BODY_COLOURS[0],
    thickness: int = 1,
) -> None:
    """Draw one body into a frame. ``points`` is joints x coordinates, starting with x and y in pixels."""
    reach = 4 * max(frame.shape)  # OpenCV refuses a point that does not fit 32 bits.
    pixels = np.nan_to_num(points[:, :2]).clip(-reach, reach).round().astype(int).tolist()
    for start, end in layout.bones:
        if seen[start] and seen[end]:
            cv2.line(frame, pixels[start], pixels[end], colour, thickness, cv2.LINE_AA)
    for joint in np.flatnonzero(seen):
        cv2.circle(frame, pixels[joint], thickness + 1, colour, cv2.FILLED, cv2.LINE_AA)


def _towards_head(clip: Skeleton) -> NDArray[Any]:
    """Return the direction from the lower body to the upper, or zeros if one of them is never seen."""
    seen = seen_joints(clip)
    means = []
    for words in (_UPPER_JOINTS, _LOWER_JOINTS):
        named = [any(word in joint.lower() for word in words) for joint in clip.layout.joints]
        positions = clip.joints[seen & np.array(named)]
        if not len(positions):
            return np.zeros(3)
        means.append(positions[:, :3].mean(0))
    return np.asarray(means[0] - means[1])
