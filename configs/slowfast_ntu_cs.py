"""SlowFast R50 4x16 on NTU RGB+D 60, cross-subject."""

_base_ = ["slowfast_ntu_cv.py"]
dataset = dict(protocol="cross_subject")
