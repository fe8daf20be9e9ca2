"""Histograms of optical flow, for any video. It needs no pretrained model and no person."""

_base_ = ["recipe_features.py"]
extractor = dict(type="MotionFeatures")
model = dict(cls_head=dict(statistics=dict(mean=2, deviation=1, max=0.5, min=0.5, change=1)))
train_pipeline = [dict(type="UniformSample", frames=24, min_span=0.85)]
test_pipeline = [dict(type="UniformSample", frames=24, views=2)]
