"""A small CTR-GCN on NW-UCLA, cross-view, for a CPU."""

_base_ = ["recipe_skeleton.py"]
dataset = dict(type="NWUCLA", root="data/nw-ucla")
model = dict(backbone=dict(type="CTRGCN", width=72, depths=(1, 1, 1)))
train_pipeline = [
    *_base_.normalise,
    dict(type="UniformSample", frames=16, min_span=0.85),
    dict(type="Flip"),  # None of its classes tells left from right.
    dict(type="RandomRotate", degrees=(30, 60, 10)),  # The test camera stands elsewhere.
    dict(type="RandomScale", amount=0.2),
    _base_.features,
]
test_pipeline = [*_base_.normalise, dict(type="UniformSample", frames=16, views=4), _base_.features]
