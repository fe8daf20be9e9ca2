"""What compose starts from for video. It names no data set."""

_base_ = ["_base_/adamw.py"]
model = dict(backbone=dict(type="SlowFast", depth=18, alpha=4), cls_head=dict(type="AverageHead"))
train_pipeline = [
    dict(type="Resize", short_side=128),
    dict(type="UniformSample", frames=8, min_span=0.75),
    dict(type="RandomResizedCrop", size=112),
]
test_pipeline = [
    dict(type="Resize", short_side=128),
    dict(type="UniformSample", frames=8, views=2),
    dict(type="RandomResizedCrop", size=112),
]
