"""MediaPipe's landmarks as people flatten them: a row of numbers for each frame."""

from typing import Any

from numpy.typing import NDArray

from actiontk import Detections
from actiontk_zoo.layouts import HAND21, MEDIAPIPE33

# A row's width: the layout, the bodies or hands at its start, and the numbers for each of their joints.
ROWS = {
    63: (HAND21, 1, 3),
    99: (MEDIAPIPE33, 1, 3),
    126: (HAND21, 2, 3),
    132: (MEDIAPIPE33, 1, 4),
    258: (MEDIAPIPE33, 1, 4),  # Holistic's pose, and then two hands.
    1662: (MEDIAPIPE33, 1, 4),  # Holistic's pose, and then the face and two hands.
}


def flat_detections(rows: NDArray[Any]) -> Detections:
    """Read frames x numbers."""
    length, width = rows.shape
    if width not in ROWS:
        raise ValueError(
            f"its shape is {rows.shape}, not frames x [people x] joints x 2 to 4 values. If a row is"
            " x, y, ... of each joint in turn, give the joints as dataset.layout"
        )
    layout, people, numbers = ROWS[width]
    values = rows[:, : people * len(layout) * numbers].reshape(length, people, len(layout), numbers)
    if numbers == 4 and ((values[..., 3] < 0) | (values[..., 3] > 1)).any():
        raise ValueError(f"its rows of {width} do not start with x, y, z and visibility for 33 landmarks")
    return Detections.from_array(values, layout=layout)
