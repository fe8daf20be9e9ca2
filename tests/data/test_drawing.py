import numpy as np
import pytest

from actiontk import Layout, Skeleton
from actiontk.data.drawing import draw_pose, fit_to_square, seen_joints
from actiontk_zoo.layouts import MEDIAPIPE33, NTU25, UTD20


def standing(layout, up):
    """A body whose head is 1 along ``up`` and whose ankles are -1."""
    joints = np.random.default_rng(0).normal(0, 0.02, (3, 1, len(layout), len(up)))
    for index, name in enumerate(layout.joints):
        joints[:, :, index] += np.multiply(up, (name in ("head", "nose")) - ("ankle" in name))
    return Skeleton(joints.astype(np.float32), layout)


@pytest.mark.parametrize("layout", [NTU25, UTD20, MEDIAPIPE33])
@pytest.mark.parametrize("up", [(0, 1, 0), (0, -1, 0), (0, 0, 1), (0, -1)])
def test_the_head_is_drawn_at_the_top(layout, up):
    points = fit_to_square(standing(layout, up), 100)[0, 0]
    head = layout.joints.index("head" if "head" in layout.joints else "nose")
    assert points[head, 1] < 5 and points[layout.joints.index("left_ankle"), 1] > 95


def test_pixels_are_never_turned_over():
    handstand = standing(NTU25, (0, 1))
    assert fit_to_square(handstand, 100)[0, 0, NTU25.joints.index("head"), 1] > 95


def test_only_bones_between_seen_joints_are_drawn():
    layout = Layout.from_bones([(0, 1), (1, 2), (0, 3)], centre=2)
    clip = Skeleton(np.array([[[[10, 20], [30, 20], [0, 0], [np.nan, 5]]]], np.float32), layout)
    seen = seen_joints(clip)[0, 0]
    assert seen.tolist() == [True, True, False, False]
    frame = np.zeros((40, 40, 3), np.uint8)
    draw_pose(frame, clip.joints[0, 0], seen, layout)
    assert frame[20, 10:31].any(-1).all() and not frame[:16].any()
