"""A small non-local ST-GCN on skeletons that are estimated from JHMDB's videos."""

_base_ = ["recipe_skeleton.py"]
dataset = dict(type="JHMDB", root="data/jhmdb")
extractor = dict(type="BlazePose", fps=15, max_frames=64)
model = dict(backbone=dict(type="NonLocalSTGCN", width=32, depths=(2, 1), temporal_kernel=5))
normalise = [dict(type="KeepMainBody"), *_base_.normalise]
features = dict(type="SkeletonFeatures", features=["joint", "bone", "joint_motion", "score"])
train_pipeline = [
    *normalise,
    dict(type="UniformSample", frames=12, min_span=0.75),
    dict(type="Flip"),
    dict(type="RandomRotate", degrees=(0, 0, 10)),
    dict(type="RandomScale", amount=0.15),
    features,
]
test_pipeline = [*normalise, dict(type="UniformSample", frames=12, views=2), features]
