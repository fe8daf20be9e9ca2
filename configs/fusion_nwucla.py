"""Three unlike models of NW-UCLA's skeletons, cross-view, as a product, for a CPU."""

dataset = dict(type="NWUCLA", root="data/nw-ucla")
normalise = [dict(type="CenterSkeleton"), dict(type="NormalizeSkeleton")]
descriptors = dict(
    _base_="recipe_features.py",
    model=dict(
        backbone=dict(type="PoseDescriptors"),
        cls_head=dict(statistics=dict(mean=2, deviation=1, max=0.5, min=0.5, change=1)),
    ),
    train_pipeline=[
        *normalise,
        dict(type="UniformSample", frames=32, min_span=0.85),
        dict(type="RandomRotate", degrees=(15, 40, 5)),
    ],
    test_pipeline=[*normalise, dict(type="UniformSample", frames=32, views=2)],
)
streams = dict(graph="ctrgcn_nwucla.py", motion="stgcn_motion_nwucla.py", descriptors=descriptors)
fusion = dict(type="Product")
