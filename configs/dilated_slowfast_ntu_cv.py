"""Dilated-SlowFast R50 on NTU RGB+D 60, cross-view."""

_base_ = ["slowfast_ntu_cv.py"]
model = dict(backbone=dict(type="DilatedSlowFast"))
