"""A small non-local ST-GCN on UTD-MHAD's skeletons, for a CPU."""

_base_ = ["recipe_skeleton.py"]
dataset = dict(type="UTDMHAD", root="data/utd-mhad")
model = dict(backbone=dict(type="NonLocalSTGCN", width=32, depths=(2, 1, 1), temporal_kernel=5))
