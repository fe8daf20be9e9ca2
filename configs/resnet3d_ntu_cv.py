"""An ImageNet ResNet-50 with temporal shift on NTU RGB+D 60, cross-view, cropped to the people."""

_base_ = ["_base_/adamw.py"]
dataset = dict(type="NTU", root="data/ntu", protocol="cross_view", crop_to_people=True)
model = dict(
    backbone=dict(type="ResNet3D", depth=50, pretrained="timm/resnet50.a1_in1k"),
    cls_head=dict(type="AverageHead", dropout=0.5),
)
train_pipeline = [
    dict(type="Resize", short_side=256),
    dict(type="UniformSample", frames=16, min_span=0.75),
    dict(type="RandomResizedCrop", size=224, min_area=0.6),
    dict(type="Flip"),  # None of NTU's classes tells left from right.
]
test_pipeline = [
    dict(type="Resize", short_side=256),
    dict(type="UniformSample", frames=16, views=2),
    dict(type="Crop", size=224),
]
optim_wrapper = dict(optimizer=dict(lr=3e-4))
custom_hooks = [dict(type="EMAHook", momentum=0.001), dict(type="PreciseBNHook", num_iters=200)]
env_cfg = dict(cudnn_benchmark=True)
