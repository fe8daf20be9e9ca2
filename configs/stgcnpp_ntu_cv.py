"""ST-GCN++ on NTU RGB+D 60, cross-view, with a modern recipe."""

_base_ = ["stgcn_ntu_cv.py"]
model = dict(backbone=dict(type="STGCNPlusPlus"), label_smoothing=0.1)
normalise = [dict(type="KeepBodies", bodies=2), dict(type="CenterSkeleton", align=True)]
features = dict(type="SkeletonFeatures", features=["joint"])
train_pipeline = [
    *normalise,
    dict(type="UniformSample", frames=100, min_span=0.5),
    dict(type="RandomRotate", degrees=17),
    dict(type="RandomScale", amount=0.1),
    features,
]
test_pipeline = [*normalise, dict(type="UniformSample", frames=100, views=4), features]
train_dataloader = dict(batch_size=128)
optim_wrapper = dict(optimizer=dict(nesterov=True, weight_decay=5e-4))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=5, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", begin=5, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=80)
