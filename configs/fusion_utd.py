"""Two small networks on UTD-MHAD's skeletons and one on its depth video, fused, for a CPU."""

dataset = dict(type="UTDMHAD", root="data/utd-mhad", video="depth")
streams = dict(skeleton="stgcnpp_utd.py", non_local="nonlocal_stgcn_utd.py", video="densenet3d_spp_utd.py")
fusion = dict(type="SoftmaxSum")
