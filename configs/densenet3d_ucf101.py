"""The plain 3D DenseNet (depth 20, growth rate 24) on UCF101 split 1."""

_base_ = ["densenet3d_spp_ucf101.py"]
model = dict(cls_head=dict(type="FlattenHead"))
# A few of UCF101's videos are not 240x320, and this head needs one size.
train_pipeline = [dict(type="Resize", size=(192, 256)), dict(type="UniformSample", frames=16)]
test_pipeline = train_pipeline
train_dataloader = dict(batch_size=8)
