"""CTR-GCN on NTU RGB+D 60, cross-view, with a modern recipe."""

_base_ = ["stgcnpp_ntu_cv.py"]
model = dict(backbone=dict(type="CTRGCN"))
