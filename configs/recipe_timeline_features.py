"""A label for each moment of a recording, from frozen features. A config adds the extractor."""

_base_ = ["_base_/adamw.py"]
task = "timeline"
model = dict(
    backbone=dict(type="FeatureSequence"),
    cls_head=dict(type="MultiStageTCN"),
    loss=None,
    label_smoothing=0.05,
)
# The sampler is for cut clips. A window of a recording has its frames already.
train_pipeline = [dict(type="UniformSample", frames=16)]
test_pipeline = [dict(type="UniformSample", frames=16)]
optim_wrapper = dict(optimizer=dict(lr=0.004))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=3, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", begin=3, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=30)
