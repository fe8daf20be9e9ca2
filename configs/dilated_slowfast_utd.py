"""A small Dilated-SlowFast on UTD-MHAD's depth video, for a CPU."""

_base_ = ["_base_/utd_depth.py"]
model = dict(
    backbone=dict(type="DilatedSlowFast", depth=10, width=32, alpha=2, beta=1 / 2, stages=3),
    cls_head=dict(type="AverageHead"),
)
