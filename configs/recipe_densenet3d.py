"""The default for DenseNet3D, which starts from nothing: the changes between small frames of any shape."""

_base_ = ["_base_/adamw.py"]
model = dict(backbone=dict(type="DenseNet3D", stem_stride=3), cls_head=dict(type="SPPHead", dropout=0.3))
resize, motion = (
    dict(type="Resize", max_side=96),
    [dict(type="FrameDifferences"), dict(type="FramesAsChannels")],
)
train_pipeline = [
    resize,
    dict(type="UniformSample", frames=24, min_span=0.75),
    *motion,
    dict(type="RandomResizedCrop", min_area=0.6, max_stretch=1.25),
]
test_pipeline = [resize, dict(type="UniformSample", frames=24, views=2), *motion]
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(optimizer=dict(lr=0.006))
