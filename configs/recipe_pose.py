"""The main person's skeleton, estimated from video, as distances, directions and velocities."""

_base_ = ["recipe_features.py"]
extractor = dict(type="BlazePose", fps=15, max_frames=64)
limbs = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
joints = ["nose"] + [f"left_{limb}" for limb in limbs] + [f"right_{limb}" for limb in limbs]
model = dict(
    backbone=dict(type="PoseDescriptors", joints=joints),
    cls_head=dict(statistics=dict(mean=2, deviation=1, max=0.5, min=0.5, change=1)),
)
train_pipeline = [
    dict(type="KeepMainBody"),
    dict(type="UniformSample", frames=32, min_span=0.85),
]
test_pipeline = [dict(type="KeepMainBody"), dict(type="UniformSample", frames=32, views=2)]
