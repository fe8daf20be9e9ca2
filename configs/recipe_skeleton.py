"""What compose starts from for skeletons. It names no data set."""

_base_ = ["_base_/adamw.py"]
model = dict(
    backbone=dict(type="STGCN", width=32, depths=(2, 1, 1), temporal_kernel=5),
    cls_head=dict(type="AverageHead"),
)
train_pipeline = [
    dict(type="CenterSkeleton"),
    dict(type="UniformSample", frames=24, min_span=0.75),
    dict(type="RandomRotate", degrees=17),
    dict(type="RandomScale", amount=0.15),
    dict(type="SkeletonFeatures", features=["joint", "bone"]),
]
test_pipeline = [
    dict(type="CenterSkeleton"),
    dict(type="UniformSample", frames=24, views=2),
    dict(type="SkeletonFeatures", features=["joint", "bone"]),
]
