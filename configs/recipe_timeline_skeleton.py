"""A label for each moment of a recording, from bones and motion, which do not depend on where a person is."""

_base_ = ["recipe_timeline_features.py"]
model = dict(backbone=dict(type="SkeletonSequence"))
normalise = [dict(type="CenterSkeleton"), dict(type="NormalizeSkeleton")]
sample = dict(type="UniformSample", frames=16)
features = dict(type="SkeletonFeatures", features=["bone", "bone_motion", "joint_motion"])
augment = [dict(type="RandomRotate", degrees=17), dict(type="RandomScale", amount=0.15)]
train_pipeline = [*normalise, sample, *augment, features]
test_pipeline = [*normalise, sample, features]
