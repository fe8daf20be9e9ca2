"""A small Dilated-SlowFast on UTD-MHAD's depth video, for a CPU."""

_base_ = ["_base_/adamw.py", "_base_/utd_depth.py"]
model = dict(
    backbone=dict(type="DilatedSlowFast", depth=18, width=32, alpha=4, beta=1 / 4, stages=3),
    cls_head=dict(type="AverageHead", dropout=0.3),
)
