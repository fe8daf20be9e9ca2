"""Two small streams, of joints and of their motion, on synthetic arm gestures."""

pipeline = [dict(type="CenterSkeleton"), dict(type="UniformSample", frames=16)]
motion_pipeline = [*pipeline, dict(type="SkeletonFeatures", features=["joint_motion"])]
streams = dict(
    joints=dict(train_pipeline=pipeline, test_pipeline=pipeline),
    motion=dict(train_pipeline=motion_pipeline, test_pipeline=motion_pipeline),
)
fusion = dict(type="ExampleFusion")

# The rest reaches both streams.
dataset = dict(type="ExampleData")
model = dict(backbone=dict(type="ExampleNet"), cls_head=dict(type="AverageHead"))
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.01))
train_cfg = dict(max_epochs=10)
