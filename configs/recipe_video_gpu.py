"""The default for video on a GPU: recipe_video at the frame size that ImageNet weights were trained on."""

_base_ = ["recipe_video.py"]
resize, crop = dict(type="Resize", short_side=256), dict(type="RandomResizedCrop", size=224)
train_pipeline = [resize, *_base_.train_pipeline[1:-1], crop]
test_pipeline = [resize, *_base_.test_pipeline[1:-1], crop]
