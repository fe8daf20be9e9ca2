"""ST-GCN on NTU RGB+D 60, cross-view."""

dataset = dict(type="NTU", root="data/ntu", protocol="cross_view")
model = dict(backbone=dict(type="STGCN"), cls_head=dict(type="AverageHead"))
train_pipeline = [
    dict(type="KeepBodies", bodies=2),
    dict(type="CenterSkeleton", align=True),
    dict(type="UniformSample", frames=100),
]
test_pipeline = train_pipeline
train_dataloader = dict(batch_size=64)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9, weight_decay=1e-4))
param_scheduler = [dict(type="MultiStepLR", milestones=[20, 40, 60, 80], gamma=0.1)]
train_cfg = dict(max_epochs=100)
