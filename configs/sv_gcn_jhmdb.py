"""SV-GCN from JHMDB's videos alone: a small non-local ST-GCN on estimated skeletons, and frozen DINOv2."""

dataset = dict(type="JHMDB", root="data/jhmdb")
normalise = [dict(type="KeepMainBody"), dict(type="CenterSkeleton"), dict(type="NormalizeSkeleton")]
features = dict(type="SkeletonFeatures", features=["joint", "bone", "joint_motion", "score"])
skeleton = dict(
    _base_="recipe_skeleton.py",
    extractor=dict(type="BlazePose", fps=15, max_frames=64),
    model=dict(backbone=dict(type="NonLocalSTGCN", width=32, depths=(2, 1), temporal_kernel=5)),
    train_pipeline=[
        *normalise,
        dict(type="UniformSample", frames=12, min_span=0.75),
        dict(type="Flip"),
        dict(type="RandomRotate", degrees=(0, 0, 10)),
        dict(type="RandomScale", amount=0.15),
        features,
    ],
    test_pipeline=[*normalise, dict(type="UniformSample", frames=12, views=2), features],
)
streams = dict(skeleton=skeleton, appearance="recipe_appearance.py")
fusion = dict(type="Product")
