"""A small 3D-DenseNet-SPP on UTD-MHAD's depth video, for a CPU."""

_base_ = ["_base_/utd_depth.py"]
model = dict(
    backbone=dict(type="DenseNet3D", depth=20, growth_rate=12, stem_stride=2),
    cls_head=dict(type="SPPHead", dropout=0.3),
)
