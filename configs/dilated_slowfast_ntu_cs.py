"""Dilated-SlowFast R50 on NTU RGB+D 60, cross-subject."""

_base_ = ["dilated_slowfast_ntu_cv.py"]
dataset = dict(protocol="cross_subject")
