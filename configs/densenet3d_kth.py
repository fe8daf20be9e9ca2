"""The plain 3D DenseNet (depth 20, growth rate 24) on KTH."""

_base_ = ["densenet3d_spp_kth.py"]
model = dict(cls_head=dict(type="FlattenHead"))
