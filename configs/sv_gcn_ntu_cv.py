"""SV-GCN on NTU RGB+D 60, cross-view."""

dataset = dict(type="NTU", root="data/ntu", protocol="cross_view")  # replaces each stream's own
streams = dict(skeleton="nonlocal_stgcn_ntu_cv.py", video="dilated_slowfast_ntu_cv.py")
fusion = dict(type="SoftmaxSum")
