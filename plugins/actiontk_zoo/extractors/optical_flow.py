"""Dense optical flow between two small grey frames, with the camera's own motion told apart."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from actiontk import Frame

Map = NDArray[np.float32]

PIXELS = 160 * 120  # Every frame is scaled to this area, so the cost does not depend on the video's size.
_MIN_SIDE = 32
_NOISE = 1.5  # Grey levels. A smaller change in a blurred picture is taken for noise.
_CLEAR_CHANGE = 6.0  # A change this far above the noise counts in full.
_CAMERA_GRID = (8, 6)
_CAMERA_SHARE = 0.4  # The camera may have moved only if this share of that grid's cells changed.


class Motion(NamedTuple):
    """What happens between two frames. Each map is height x width x channels.

    Attributes:
        picture: The first frame's grey levels.
        flow: Each pixel's movement in x and y. It is zero where the picture does not change.
        own_flow: The same, less the camera's movement.
        change: The change in grey level, less what the camera's movement explains.
    """

    picture: Map
    flow: Map
    own_flow: Map
    change: Map


def small_grey(frame: Frame) -> Frame:
    """Scale a frame to the working size, and drop its colour."""
    height, width = frame.shape[:2]
    scale = math.sqrt(PIXELS / (height * width))
    size = [min(max(round(side * scale), _MIN_SIDE), PIXELS // _MIN_SIDE) for side in (width, height)]
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))


class FlowEstimator:
    """OpenCV's dense inverse search (Kroeger et al. 2016), which needs no weights."""

    def __init__(self) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._search.setFinestScale(0)
        self._search.setGradientDescentIterations(12)
        self._search.setVariationalRefinementIterations(2)

    def __call__(self, before: Frame, after: Frame) -> Motion:
        """Compare two results of ``small_grey``."""
        no_guess: Any = None
        flow = np.asarray(self._search.calc(before, after, no_guess), np.float32)
        picture = before.astype(np.float32)
        change = after - picture
        visible_flow = flow * _visibility(change)
        own_flow = visible_flow
        camera = _camera_motion(flow, change)
        if camera is not None:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            steady = cv2.warpAffine(after, camera, after.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
            change = np.asarray(steady - picture, np.float32)
            places = _places(flow)
            own_flow = (flow + places - cv2.transform(places, camera)) * _visibility(change)
        return Motion(picture[..., None], visible_flow, own_flow, change[..., None])


def _visibility(change: Map) -> Map:
    """Return 1 where the picture changes and 0 elsewhere. On a plain background, flow is only a guess."""
    strength = cv2.GaussianBlur(np.abs(change), (0, 0), 1.5)
    return np.asarray(np.clip((strength - _NOISE) / _CLEAR_CHANGE, 0, 1)[..., None], np.float32)


def _camera_motion(flow: Map, change: Map) -> NDArray[Any] | None:
    """Return the shift, turn and zoom that most pixels share, as a 2x3 matrix; None for a still camera."""
    denoised = np.abs(cv2.GaussianBlur(change, (0, 0), 1))
    cells = cv2.resize(denoised, _CAMERA_GRID, interpolation=cv2.INTER_AREA)
    if np.mean(cells > _NOISE / 2) < _CAMERA_SHARE:
        return None
    starts = _places(flow)[4::8, 4::8].reshape(-1, 2)
    ends = starts + flow[4::8, 4::8].reshape(-1, 2)
    return cv2.estimateAffinePartial2D(starts, ends, method=cv2.LMEDS)[0]


def _places(flow: Map) -> Map:
    """Return each pixel's x and y."""
    rows, columns = np.indices(flow.shape[:2], np.float32)
    return np.dstack([columns, rows])
