"""Fine-tune a pretrained transformer on eight frames of 224 pixels, with layer-wise decay. It needs a GPU."""

_base_ = ["_base_/adamw.py"]
model = dict(backbone=dict(type="PretrainedTransformer"), cls_head=dict(type="AverageHead"))
train_pipeline = [
    dict(type="Resize", short_side=256),
    dict(type="UniformSample", frames=8, min_span=0.75),
    dict(type="RandomResizedCrop", size=224),
]
test_pipeline = [
    dict(type="Resize", short_side=224),
    dict(type="UniformSample", frames=8),
    dict(type="Crop", size=224, views=3),
]
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(
    optimizer=dict(lr=0.0002),
    paramwise_cfg=dict(layer_decay=0.75, flat_decay_mult=0.0),
    clip_grad=dict(max_norm=5),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=2, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", begin=2, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=20)
custom_hooks = []
