"""What compose starts from for DenseNet3D: small, uncropped frames of any shape."""

_base_ = ["_base_/adamw.py"]
model = dict(backbone=dict(type="DenseNet3D", stem_stride=2), cls_head=dict(type="SPPHead", dropout=0.3))
train_pipeline = [dict(type="Resize", max_side=96), dict(type="UniformSample", frames=12, min_span=0.75)]
test_pipeline = [dict(type="Resize", max_side=96), dict(type="UniformSample", frames=12, views=2)]
