"""ST-GCN++ on NTU RGB+D 60, cross-subject, with a modern recipe."""

_base_ = ["stgcnpp_ntu_cv.py"]
dataset = dict(protocol="cross_subject")
