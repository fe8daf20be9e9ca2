"""SlowFast R50 4x16 on NTU RGB+D 60, cross-view."""

dataset = dict(type="NTU", root="data/ntu", protocol="cross_view")
model = dict(backbone=dict(type="SlowFast"), cls_head=dict(type="AverageHead", dropout=0.5))
train_pipeline = [
    dict(type="Resize", short_side=256),
    dict(type="StridedSample", frames=32, stride=2),
    dict(type="Crop", size=224),
]
test_pipeline = [
    dict(type="Resize", short_side=256),
    dict(type="StridedSample", frames=32, stride=2, views=2),
    dict(type="Crop", size=224),
]
train_dataloader = dict(batch_size=16)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=0.01))
param_scheduler = [dict(type="CosineAnnealingLR")]
train_cfg = dict(max_epochs=60)
env_cfg = dict(cudnn_benchmark=True)
