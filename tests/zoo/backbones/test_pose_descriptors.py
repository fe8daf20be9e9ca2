"""The skeleton backbone without weights."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist

from actiontk import LAYOUTS, Skeleton
from actiontk.testing import check_model
from actiontk_zoo.backbones.pose_descriptors import PoseDescriptors
from actiontk_zoo.transforms.flip import Flip

COCO = LAYOUTS["coco17"]
CLIP = Skeleton(np.random.default_rng(0).normal(size=(5, 1, 17, 2)).astype(np.float32), COCO)


def maps(clip, **options):
    return torch.cat(PoseDescriptors(2, COCO, **options)(torch.from_numpy(clip.to_array())[None]), dim=1)


def test_it_keeps_a_backbones_promises():
    check_model("PoseDescriptors", "StatisticsHead", CLIP)


def test_distances_follow_the_formula():
    expected = np.array([pdist(pose) for pose in CLIP.joints[:, 0]])
    distances = PoseDescriptors(2, COCO, mirror=False)(torch.from_numpy(CLIP.to_array())[None])[2]
    np.testing.assert_allclose(distances[0].T, np.tanh(expected / expected.mean() / 2), atol=1e-5)


def test_place_and_size_never_matter_and_a_mirror_only_if_asked():
    torch.testing.assert_close(maps(CLIP.with_joints(CLIP.joints * 90 + 300)), maps(CLIP), atol=1e-4, rtol=0)
    mirrored = Flip(1)(CLIP, np.random.default_rng(0))
    torch.testing.assert_close(maps(mirrored), maps(CLIP))
    assert not torch.allclose(maps(mirrored, mirror=False), maps(CLIP, mirror=False))


def test_nobody_gives_finite_values():
    assert maps(CLIP.with_joints(CLIP.joints * 0)).isfinite().all()


def test_a_mistyped_joint_is_explained():
    with pytest.raises(ValueError, match="Did you mean 'left_wrist'"):
        maps(CLIP, joints=["nose", "left_wirst"])
