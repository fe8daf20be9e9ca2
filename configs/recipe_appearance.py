"""A frozen DINOv2 on four frames of a video, each whole and cropped to the person."""

_base_ = ["recipe_features.py"]
extractor = dict(
    type="PretrainedFeatures",
    model="facebook/dinov2-small",
    frames=4,
    size=140,
    person=dict(type="BlazePose", fps=15, max_frames=64),  # As in recipe_pose, so that it runs once for both.
)
train_pipeline = [dict(type="UniformSample", frames=4)]
test_pipeline = [dict(type="UniformSample", frames=4)]
