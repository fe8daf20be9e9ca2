"""SV-GCN on NTU RGB+D 60, cross-subject."""

_base_ = ["sv_gcn_ntu_cv.py"]
dataset = dict(protocol="cross_subject")
