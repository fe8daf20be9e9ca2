"""UTD-MHAD's depth video, cropped to the person."""

dataset = dict(type="UTDMHAD", root="data/utd-mhad", video="depth")
train_pipeline = [
    dict(type="CropToForeground", margin=0.1),
    dict(type="Resize", size=(72, 48)),
    dict(type="UniformSample", frames=16, min_span=0.75),
    dict(type="RandomResizedCrop", size=(48, 32), min_area=0.65, max_stretch=1.25),
]
test_pipeline = [
    dict(type="CropToForeground", margin=0.1),
    dict(type="Resize", size=(72, 48)),
    dict(type="UniformSample", frames=16, views=2),
    dict(type="Crop", size=(66, 44)),
    dict(type="Resize", size=(48, 32)),
]
