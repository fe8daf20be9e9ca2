"""A tiny SV-GCN on synthetic stick figures: no download, and no GPU."""

_base_ = ["_base_/adamw.py"]
dataset = dict(type="StickFigures")
streams = dict(
    skeleton=dict(
        model=dict(
            backbone=dict(type="NonLocalSTGCN", width=16, depths=(2, 1), temporal_kernel=5),
            cls_head=dict(type="AverageHead"),
        ),
        train_pipeline=[
            dict(type="CenterSkeleton"),
            dict(type="UniformSample", frames=16),
            dict(type="RandomRotate", degrees=10),
            dict(type="RandomScale"),
        ],
        test_pipeline=[dict(type="CenterSkeleton"), dict(type="UniformSample", frames=16)],
    ),
    video=dict(
        model=dict(
            backbone=dict(type="DilatedSlowFast", depth=10, width=16, alpha=4, beta=1 / 2, stages=3),
            cls_head=dict(type="AverageHead"),
        ),
        train_pipeline=[dict(type="UniformSample", frames=8), dict(type="Crop", size=36)],
        test_pipeline=[dict(type="UniformSample", frames=8), dict(type="Crop", size=36)],
    ),
)
fusion = dict(type="SoftmaxSum")
optim_wrapper = dict(optimizer=dict(lr=0.01))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=1, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", begin=1, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=12)
