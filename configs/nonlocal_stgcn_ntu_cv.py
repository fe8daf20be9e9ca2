"""Non-local ST-GCN on NTU RGB+D 60, cross-view."""

_base_ = ["stgcn_ntu_cv.py"]
model = dict(backbone=dict(type="NonLocalSTGCN"))
