"""For video backbones: an ImageNet ResNet-18 with temporal shift, on eight snippets of three frames."""

_base_ = ["_base_/adamw.py"]
model = dict(
    backbone=dict(type="ResNet3D", pretrained="timm/resnet18.a1_in1k", frozen=1),
    cls_head=dict(type="AverageHead"),
)
train_pipeline = [
    dict(type="Resize", short_side=128),
    dict(type="UniformSample", frames=8, snippet=3, stride=2, min_span=0.75),
    dict(type="FramesAsChannels"),
    dict(type="RandomResizedCrop", size=112),
]
test_pipeline = [
    dict(type="Resize", short_side=112),
    dict(type="UniformSample", frames=8, snippet=3, stride=2),
    dict(type="FramesAsChannels"),
    dict(type="Crop", size=112, views=3),  # The whole frame, since the actor may be at its side.
]
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(optimizer=dict(lr=0.002))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=2.5, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", begin=2.5, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=25)
