"""A small ST-GCN++ on UTD-MHAD's skeletons, for a CPU. It is the default recipe, unchanged."""

_base_ = ["recipe_skeleton.py"]
dataset = dict(type="UTDMHAD", root="data/utd-mhad")
