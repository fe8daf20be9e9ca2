"""Non-local ST-GCN on NTU RGB+D 60, cross-subject."""

_base_ = ["nonlocal_stgcn_ntu_cv.py"]
dataset = dict(protocol="cross_subject")
