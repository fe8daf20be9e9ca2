"""SV-GCN from JHMDB's videos alone: a small non-local ST-GCN on estimated skeletons, and frozen DINOv2."""

dataset = dict(type="JHMDB", root="data/jhmdb")
streams = dict(skeleton="nonlocal_stgcn_jhmdb.py", appearance="recipe_appearance.py")
fusion = dict(type="Product")
