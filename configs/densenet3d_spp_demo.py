"""A tiny 3D-DenseNet-SPP on synthetic video of three sizes: no download, and no GPU."""

_base_ = ["_base_/adamw.py"]
# Half of the classes differ only in depth, so video alone can reach about 75%.
dataset = dict(type="StickFigures", train_clips=30, sizes=(32, 40, 48))
model = dict(
    backbone=dict(type="DenseNet3D", depth=10, growth_rate=8, stem_stride=2),
    cls_head=dict(type="SPPHead"),
)
train_pipeline = [dict(type="UniformSample", frames=8)]
test_pipeline = train_pipeline
optim_wrapper = dict(optimizer=dict(lr=0.01))
param_scheduler = [dict(type="CosineAnnealingLR", convert_to_iter_based=True)]
train_cfg = dict(max_epochs=12)
