"""The joint layouts of public data sets and of common pose estimators."""

from actiontk.data.layouts import Layout

_LIMBS = """
    left_shoulder left_elbow left_wrist left_hand right_shoulder right_elbow right_wrist right_hand
    left_hip left_knee left_ankle left_foot right_hip right_knee right_ankle right_foot
"""

NTU25 = Layout.from_chains(
    "ntu25",
    f"""spine_base spine neck head {_LIMBS} shoulder_centre
    left_hand_tip left_thumb right_hand_tip right_thumb""",
    "0-1-20-2-3 20-4-5-6-7 20-8-9-10-11 0-12-13-14-15 0-16-17-18-19 21-7-22 23-11-24",
    centre=20,
)
KINECT20 = Layout.from_chains(
    "kinect20",
    f"spine_base spine shoulder_centre head {_LIMBS}",
    "0-1-2-3 2-4-5-6-7 2-8-9-10-11 0-12-13-14-15 0-16-17-18-19",
    centre=1,
)
# The same joints as kinect20, with the first four reversed.
UTD20 = Layout.from_chains(
    "utd20",
    f"head shoulder_centre spine spine_base {_LIMBS}",
    "0-1-2-3 1-4-5-6-7 1-8-9-10-11 3-12-13-14-15 3-16-17-18-19",
    centre=2,
)


def _both_sides(names: str) -> str:
    return " ".join(f"left_{name} right_{name}" for name in names.split())


_OPENPOSE_ARMS = "nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist"
_OPENPOSE_LEGS_AND_FACE = """
    right_hip right_knee right_ankle left_hip left_knee left_ankle right_eye left_eye right_ear left_ear
"""

# These two have the bones and centres of PYSKL's and MMAction2's graphs, so that their checkpoints fit.
COCO17 = Layout.from_chains(
    "coco17",
    f"nose {_both_sides('eye ear shoulder elbow wrist hip knee ankle')}",
    "3-1-0-2-4 0-5-7-9 0-6-8-10 5-11-13-15 6-12-14-16",
    centre=0,
)
OPENPOSE18 = Layout.from_chains(
    "openpose18",
    f"{_OPENPOSE_ARMS} {_OPENPOSE_LEGS_AND_FACE}",
    "0-1 1-2-3-4 1-5-6-7 2-8-9-10 5-11-12-13 16-14-0-15-17",
    centre=1,
)
OPENPOSE25 = Layout.from_chains(
    "openpose25",
    f"""{_OPENPOSE_ARMS} mid_hip {_OPENPOSE_LEGS_AND_FACE}
    left_big_toe left_small_toe left_heel right_big_toe right_small_toe right_heel""",
    "0-1-8 1-2-3-4 1-5-6-7 8-9-10-11-22-23 11-24 8-12-13-14-19-20 14-21 17-15-0-16-18",
    centre=1,
)
# MediaPipe draws the face, the mouth and the body apart. The last two chains join them at the nose.
MEDIAPIPE33 = Layout.from_chains(
    "mediapipe33",
    f"""nose left_eye_inner left_eye left_eye_outer right_eye_inner right_eye right_eye_outer
    {_both_sides("ear mouth shoulder elbow wrist pinky index thumb hip knee ankle heel foot_index")}""",
    """7-3-2-1-0-4-5-6-8 9-10 11-12 23-24 11-13-15-17-19-15-21 12-14-16-18-20-16-22
    11-23-25-27-29-31-27 12-24-26-28-30-32-28 9-0-10 11-0-12""",
    centre=0,
)

# COCO's joints, and nine more. AlphaPose and MMPose both give them in this order.
HALPE26 = Layout.from_chains(
    "halpe26",
    f"{' '.join(COCO17.joints)} head neck hip {_both_sides('big_toe small_toe heel')}",
    """3-1-0-2-4 0-18 17-18-19 18-5-7-9 18-6-8-10 19-11-13-15-20 22-15-24 19-12-14-16-21 23-16-25""",
    centre=18,
)
# The 17 of Human3.6M's joints that 3D pose estimators give, with MMPose's names.
H36M17 = Layout.from_chains(
    "h36m17",
    """root right_hip right_knee right_foot left_hip left_knee left_foot spine thorax neck_base head
    left_shoulder left_elbow left_wrist right_shoulder right_elbow right_wrist""",
    "0-1-2-3 0-4-5-6 0-7-8-9-10 8-11-12-13 8-14-15-16",
    centre=8,
)
# One hand, with MediaPipe's names. OpenPose and MMPose have the same order.
HAND21 = Layout.from_chains(
    "hand21",
    "wrist thumb_cmc thumb_mcp thumb_ip thumb_tip "
    + " ".join(
        f"{finger}_{joint}"
        for finger in ("index_finger", "middle_finger", "ring_finger", "pinky")
        for joint in ("mcp", "pip", "dip", "tip")
    ),
    "0-1-2-3-4 0-5-6-7-8 0-9-10-11-12 0-13-14-15-16 0-17-18-19-20",
    centre=0,
)

PICTURE_LAYOUTS = (COCO17, OPENPOSE18, OPENPOSE25, HALPE26)  # Their estimators give x, y and a score.
LAYOUTS = {
    layout.name: layout for layout in (NTU25, KINECT20, UTD20, *PICTURE_LAYOUTS, MEDIAPIPE33, H36M17, HAND21)
}
