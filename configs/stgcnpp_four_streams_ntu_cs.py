"""Four ST-GCN++ streams on NTU RGB+D 60, cross-subject."""

_base_ = ["stgcnpp_four_streams_ntu_cv.py"]
dataset = dict(protocol="cross_subject")
