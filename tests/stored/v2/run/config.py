"""The complete config of this run."""

dataset = dict(type="StickFigures", train_clips=3, test_clips=1, sizes=(32,))
streams = dict(
    stgcn=dict(
        model=dict(
            backbone=dict(type="STGCN", width=2, depths=(1, 1), temporal_kernel=3),
            cls_head=dict(type="AverageHead"),
        ),
        train_pipeline=[dict(type="UniformSample", frames=8)],
        test_pipeline=[dict(type="UniformSample", frames=8)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="SGD", lr=0.01)),
        train_cfg=dict(max_epochs=4),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
    descriptors=dict(
        model=dict(
            backbone=dict(type="PoseDescriptors", joints=["head", "left_hand", "right_hand"]),
            cls_head=dict(type="StatisticsHead"),
        ),
        train_pipeline=[dict(type="UniformSample", frames=8)],
        test_pipeline=[dict(type="UniformSample", frames=8)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="SGD", lr=0.01)),
        train_cfg=dict(max_epochs=4),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
    motion=dict(
        extractor=dict(type="MotionFeatures", frames=8),
        model=dict(
            backbone=dict(type="FeatureSequence", views=[0]),
            cls_head=dict(type="StatisticsHead"),
        ),
        train_pipeline=[dict(type="UniformSample", frames=8)],
        test_pipeline=[dict(type="UniformSample", frames=8)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="SGD", lr=0.01)),
        train_cfg=dict(max_epochs=4),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
    timeline=dict(
        task="timeline",
        model=dict(
            backbone=dict(type="SkeletonSequence"),
            cls_head=dict(type="MultiStageTCN", width=4, depth=2),
        ),
        train_pipeline=[dict(type="UniformSample", frames=8)],
        test_pipeline=[dict(type="UniformSample", frames=8)],
        train_dataloader=dict(batch_size=4),
        optim_wrapper=dict(optimizer=dict(type="SGD", lr=0.01)),
        train_cfg=dict(max_epochs=4),
        default_hooks=dict(
            checkpoint=dict(interval=1, max_keep_ckpts=1),
            logger=dict(type="LoggerHook", interval=50),
        ),
        randomness=dict(seed=0),
        precision="fp32",
    ),
)
fusion = dict(type="FittedProduct", folds=2)
