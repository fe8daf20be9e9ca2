"""Three small models of UTD-MHAD's skeletons and one of its depth video's motion, fused, for a CPU."""

dataset = dict(type="UTDMHAD", root="data/utd-mhad", video="depth")
descriptors = dict(
    _base_="recipe_features.py",
    model=dict(
        backbone=dict(type="PoseDescriptors", mirror=False),  # Some classes tell left from right.
        cls_head=dict(statistics=dict(mean=2, deviation=1, max=0.5, min=0.5, change=1)),
    ),
    train_pipeline=[dict(type="UniformSample", frames=32, min_span=0.85)],
    test_pipeline=[dict(type="UniformSample", frames=32, views=2)],
)
streams = dict(
    skeleton="stgcnpp_utd.py",
    non_local="nonlocal_stgcn_utd.py",
    descriptors=descriptors,
    video="recipe_motion.py",
)
fusion = dict(type="SoftmaxSum")
