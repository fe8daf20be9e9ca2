"""BlazePose's landmark model: the 33 joints of the person in a region."""

from pathlib import Path

import cv2
import numpy as np

from actiontk import Frame
from actiontk.utils import sigmoid
from actiontk_zoo.extractors.blazepose.network import Network
from actiontk_zoo.extractors.blazepose.pose import Pose
from actiontk_zoo.extractors.blazepose.region import Floats, Region

_JOINTS = 33
_SIDE = 256
_HIPS, _TOP = 33, 34  # Two more landmarks, which give the person's region.
_REACH = np.arange(-3, 4)  # A landmark is refined within 7 x 7 cells of its heat map.


class Landmarker:
    """The model in ``pose_landmark_full.tflite``, without its segmentation mask."""

    def __init__(self, path: Path) -> None:
        self._network = Network(path, outputs=[0, 1, 3])

    def __call__(self, frame: Frame, region: Region) -> Pose:
        """Estimate the pose of the person who fills a region."""
        # A pose gives the next frame's region. Unrounded, that loop would grow the differences
        # in the last digit between two machines into many pixels.
        region = region.rounded()
        image = region.crop(frame, _SIDE, cv2.BORDER_REPLICATE).astype(np.float32)
        image /= 255
        values, confidence, heat_maps = self._network(image)
        landmarks = values.reshape(-1, 5)  # x, y, z, and the logits of visibility and presence.
        refined, peaks = refine(landmarks[:, :2], heat_maps)
        points = region.to_frame(refined, _SIDE)
        depths = landmarks[:, 2] * (region.size / _SIDE)
        return Pose(
            joints=np.column_stack([points, depths])[:_JOINTS],
            scores=sigmoid(landmarks[:_JOINTS, 3]),
            region=Region.around(points[_HIPS], points[_TOP]),
            confidence=float(confidence[0]),
            sharpness=float(peaks[:_JOINTS].mean()),
        )


def refine(points: Floats, heat_maps: Floats) -> tuple[Floats, Floats]:
    """Move each point to the weighted mean of its heat map nearby, where that has a clear peak.

    Returns the points, and the height of each peak.
    """
    cells = len(heat_maps)
    centres = np.floor(points * cells / _SIDE).astype(int)
    columns = centres[:, 0, np.newaxis, np.newaxis] + _REACH
    rows = centres[:, 1, np.newaxis, np.newaxis] + _REACH[:, np.newaxis]
    maps = np.arange(len(points))[:, np.newaxis, np.newaxis]
    weights = sigmoid(heat_maps[rows % cells, columns % cells, maps])
    weights *= (rows >= 0) & (rows < cells) & (columns >= 0) & (columns < cells)

    peaks = weights.max(axis=(1, 2))
    clear = peaks >= 0.5
    sums = np.column_stack([(weights * columns).sum(axis=(1, 2)), (weights * rows).sum(axis=(1, 2))])
    refined = points.copy()
    refined[clear] = sums[clear] / weights[clear].sum(axis=(1, 2))[:, np.newaxis] * _SIDE / cells
    return refined, peaks
