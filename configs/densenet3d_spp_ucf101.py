"""3D-DenseNet-SPP (depth 20, growth rate 24) on UCF101 split 1, with uncropped frames."""

_base_ = ["densenet3d_spp_kth.py"]
dataset = dict(type="UCF101", root="data/ucf101", split=1)
train_dataloader = dict(batch_size=10)
param_scheduler = [dict(type="MultiStepLR", milestones=[50, 75], gamma=0.1)]
train_cfg = dict(max_epochs=100)
