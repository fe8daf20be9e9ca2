"""The default for skeletons: a wide, shallow ST-GCN++ on joints, bones and their motion."""

_base_ = ["_base_/adamw.py"]
model = dict(
    backbone=dict(type="STGCNPlusPlus", width=72, depths=(1, 1, 1)),
    cls_head=dict(type="AverageHead"),
)
normalise = [dict(type="CenterSkeleton"), dict(type="NormalizeSkeleton")]
features = dict(type="SkeletonFeatures", features=["joint", "bone", "joint_motion", "bone_motion"])
train_pipeline = [
    *normalise,
    dict(type="UniformSample", frames=24, min_span=0.75),
    dict(type="RandomRotate", degrees=17),
    dict(type="RandomScale", amount=0.15),
    features,
]
test_pipeline = [*normalise, dict(type="UniformSample", frames=24, views=4), features]
