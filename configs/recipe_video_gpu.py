"""For a GPU: recipe_video at the frame size that ImageNet weights were trained on."""

_base_ = ["recipe_video.py"]
_base_.train_pipeline[0].short_side = 256
_base_.train_pipeline[-1].size = _base_.test_pipeline[0].short_side = _base_.test_pipeline[-1].size = 224
