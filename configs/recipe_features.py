"""A linear head on frozen features, which trains in seconds. A config adds the extractor."""

model = dict(
    backbone=dict(type="FeatureSequence"),
    cls_head=dict(type="StatisticsHead", same_length=True),
    label_smoothing=0.1,
)
train_pipeline = [dict(type="UniformSample", frames=16)]
test_pipeline = [dict(type="UniformSample", frames=16, views=2)]
train_dataloader = dict(batch_size=32, num_workers=0, sampler=dict(type="ClassBalancedSampler"))
test_dataloader = dict(num_workers=0)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9, weight_decay=0.005))
param_scheduler = [dict(type="CosineAnnealingLR", convert_to_iter_based=True)]
train_cfg = dict(max_epochs=30)
