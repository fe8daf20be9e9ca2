"""Four ST-GCN++ streams on NTU RGB+D 60, cross-view: joints, bones, and the motion of each."""

_base_ = ["stgcnpp_ntu_cv.py"]
streams = {
    name: {
        key: [*_base_[key][:-1], dict(type="SkeletonFeatures", features=[name])]
        for key in ("train_pipeline", "test_pipeline")
    }
    for name in ("joint", "bone", "joint_motion", "bone_motion")
}
fusion = dict(type="WeightedSum", weights=[2, 2, 1, 1])
