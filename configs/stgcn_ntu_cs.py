"""ST-GCN on NTU RGB+D 60, cross-subject."""

_base_ = ["stgcn_ntu_cv.py"]
dataset = dict(protocol="cross_subject")
