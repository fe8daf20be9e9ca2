"""UTD-MHAD's depth video, cropped to the person, as the changes between frames."""

_base_ = ["adamw.py"]
dataset = dict(type="UTDMHAD", root="data/utd-mhad", video="depth")
person = [dict(type="CropToForeground", margin=0.1), dict(type="Resize", size=(54, 36))]
motion = [dict(type="FrameDifferences"), dict(type="FramesAsChannels")]
train_pipeline = [
    *person,
    dict(type="UniformSample", frames=24, min_span=0.75),
    *motion,
    dict(type="RandomResizedCrop", size=(48, 32), min_area=0.6, max_stretch=1.25),
]
test_pipeline = [
    *person,
    dict(type="UniformSample", frames=24, views=4),
    *motion,
    dict(type="Crop", size=(49, 33)),
    dict(type="Resize", size=(48, 32)),
]
train_dataloader = dict(batch_size=8)
optim_wrapper = dict(optimizer=dict(lr=0.006))
