"""3D-DenseNet-SPP (depth 20, growth rate 24) on KTH, with uncropped frames."""

dataset = dict(type="KTH", root="data/kth")
model = dict(
    backbone=dict(type="DenseNet3D", depth=20, growth_rate=24),
    cls_head=dict(type="SPPHead", levels=(3, 2, 1)),
)
train_pipeline = [dict(type="Resize", max_side=256), dict(type="UniformSample", frames=16)]
test_pipeline = train_pipeline
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9, nesterov=True, weight_decay=1e-4))
param_scheduler = [dict(type="MultiStepLR", milestones=[30, 45], gamma=0.1)]
train_cfg = dict(max_epochs=60, val_interval=5)
