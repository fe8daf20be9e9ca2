"""A small non-local ST-GCN on UTD-MHAD's skeletons, for a CPU."""

_base_ = ["stgcnpp_utd.py"]
model = dict(backbone=dict(type="NonLocalSTGCN", depths=(2, 1), temporal_kernel=5))
_base_.train_pipeline[2].frames = _base_.test_pipeline[2].frames = 16
