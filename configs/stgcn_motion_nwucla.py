"""A small ST-GCN on the motion of NW-UCLA's joints, cross-view, for a CPU."""

_base_ = ["ctrgcn_nwucla.py"]
model = dict(backbone=dict(type="STGCN", width=48, depths=(1, 1, 1), temporal_kernel=5))
_base_.train_pipeline[-1].features = _base_.test_pipeline[-1].features = ["joint_motion"]
