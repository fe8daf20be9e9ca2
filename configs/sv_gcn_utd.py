"""A small SV-GCN on UTD-MHAD's depth video and skeletons, for a CPU."""

dataset = dict(type="UTDMHAD", root="data/utd-mhad", video="depth")
streams = dict(skeleton="nonlocal_stgcn_utd.py", video="dilated_slowfast_utd.py")
# On held-out training people the video stream is ten points weaker, and FittedSum gives it this weight.
fusion = dict(type="WeightedSum", weights=dict(skeleton=5, video=1))
