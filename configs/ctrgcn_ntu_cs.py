"""CTR-GCN on NTU RGB+D 60, cross-subject, with a modern recipe."""

_base_ = ["ctrgcn_ntu_cv.py"]
dataset = dict(protocol="cross_subject")
