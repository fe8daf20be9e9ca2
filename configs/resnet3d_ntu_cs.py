"""An ImageNet ResNet-50 with temporal shift on NTU RGB+D 60, cross-subject, cropped to the people."""

_base_ = ["resnet3d_ntu_cv.py"]
dataset = dict(protocol="cross_subject")
