"""The joint layouts of the built-in data sets."""

from actiontk import Layout

_LIMBS = """
    left_shoulder left_elbow left_wrist left_hand right_shoulder right_elbow right_wrist right_hand
    left_hip left_knee left_ankle left_foot right_hip right_knee right_ankle right_foot
"""

NTU25 = Layout.from_chains(
    "ntu25",
    f"spine_base spine neck head {_LIMBS} shoulder_centre left_hand_tip left_thumb right_hand_tip right_thumb",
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
