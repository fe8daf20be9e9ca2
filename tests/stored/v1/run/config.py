"""The complete config of this run."""

dataset = dict(type="StickFigures", train_clips=2, test_clips=1, sizes=(32,))
streams = dict(
    stgcn=dict(
        model=dict(
            backbone=dict(type="STGCN", width=2, depths=(1, 1), temporal_kernel=3),
            cls_head=dict(type="AverageHead"),
        ),
        train_pipeline=[dict(type="CenterSkeleton"), dict(type="UniformSample", frames=8)],
        test_pipeline=[dict(type="CenterSkeleton"), dict(type="UniformSample", frames=8)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.05)),
        train_cfg=dict(max_epochs=10),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
    nonlocal_stgcn=dict(
        model=dict(
            backbone=dict(
                type="NonLocalSTGCN",
                width=2,
                depths=(1,),
                non_local=(1,),
                temporal_kernel=3,
            ),
            cls_head=dict(type="AverageHead"),
        ),
        train_pipeline=[dict(type="CenterSkeleton"), dict(type="UniformSample", frames=8)],
        test_pipeline=[dict(type="CenterSkeleton"), dict(type="UniformSample", frames=8)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.05)),
        train_cfg=dict(max_epochs=10),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
    stgcnpp=dict(
        model=dict(
            backbone=dict(type="STGCNPlusPlus", width=6, depths=(1,)),
            cls_head=dict(type="AverageHead"),
        ),
        train_pipeline=[dict(type="CenterSkeleton"), dict(type="UniformSample", frames=8)],
        test_pipeline=[dict(type="CenterSkeleton"), dict(type="UniformSample", frames=8)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.05)),
        train_cfg=dict(max_epochs=10),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
    ctrgcn=dict(
        model=dict(
            backbone=dict(type="CTRGCN", width=4, depths=(1,)),
            cls_head=dict(type="AverageHead"),
        ),
        train_pipeline=[dict(type="CenterSkeleton"), dict(type="UniformSample", frames=8)],
        test_pipeline=[dict(type="CenterSkeleton"), dict(type="UniformSample", frames=8)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.05)),
        train_cfg=dict(max_epochs=10),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
    densenet3d=dict(
        model=dict(
            backbone=dict(type="DenseNet3D", depth=10, growth_rate=1),
            cls_head=dict(type="SPPHead"),
        ),
        train_pipeline=[dict(type="UniformSample", frames=4)],
        test_pipeline=[dict(type="UniformSample", frames=4)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.05)),
        train_cfg=dict(max_epochs=10),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
    slowfast=dict(
        model=dict(
            backbone=dict(type="SlowFast", depth=10, width=2, alpha=2, beta=0.5, stages=1),
            cls_head=dict(type="AverageHead"),
        ),
        train_pipeline=[dict(type="UniformSample", frames=4)],
        test_pipeline=[dict(type="UniformSample", frames=4)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.05)),
        train_cfg=dict(max_epochs=10),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
    dilated_slowfast=dict(
        model=dict(
            backbone=dict(type="DilatedSlowFast", depth=10, width=2, alpha=2, beta=0.5, stages=1),
            cls_head=dict(type="AverageHead"),
        ),
        train_pipeline=[dict(type="UniformSample", frames=4)],
        test_pipeline=[dict(type="UniformSample", frames=4)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.05)),
        train_cfg=dict(max_epochs=10),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
    resnet3d=dict(
        model=dict(
            backbone=dict(type="ResNet3D", depth=10, width=8, stages=1),
            cls_head=dict(type="FlattenHead"),
        ),
        train_pipeline=[dict(type="UniformSample", frames=4)],
        test_pipeline=[dict(type="UniformSample", frames=4)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="AdamW", lr=0.05)),
        train_cfg=dict(max_epochs=10),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
)
fusion = dict(type="SoftmaxSum")
