"""Skeleton transforms, and the scores that travel beside the coordinates."""

import numpy as np
import pytest

from actiontk import Skeleton
from actiontk.data.pipeline import Pipeline
from actiontk_zoo.layouts import COCO17, LAYOUTS, NTU25
from actiontk_zoo.transforms.flip import Flip
from actiontk_zoo.transforms.sampling import UniformSample
from actiontk_zoo.transforms.skeleton import (
    CenterSkeleton,
    KeepBodies,
    KeepMainBody,
    NormalizeSkeleton,
    RandomRotate,
    RandomScale,
    SkeletonFeatures,
    StretchToCube,
)


def scene(layout=COCO17, axes=2):
    """Three slots: the first is empty at the start, and the last always."""
    rng = np.random.default_rng(0)
    joints = rng.uniform(1, 2, (6, 3, len(layout), axes)).astype(np.float32)
    joints[:2, 0], joints[:, 2] = 0, 0
    return Skeleton(joints, layout, (rng.random(joints.shape[:3]) * joints.any(-1)).astype(np.float32))


def head(clip):
    return Pipeline([CenterSkeleton(), NormalizeSkeleton()]).prepared(clip)


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_units_and_place_do_not_matter(layout, axes):
    metres = scene(layout, axes)
    pixels = metres.with_joints((metres.joints * 400 + 250) * metres.present[..., None, None])
    result = head(metres)
    np.testing.assert_allclose(head(pixels).joints, result.joints, atol=1e-5)
    np.testing.assert_array_equal(result.present, metres.present)
    sizes = [
        np.mean([np.linalg.norm(pose[a] - pose[b]) for a, b in layout.bones]) for pose in result.joints[2:, 0]
    ]
    assert np.median(sizes) == pytest.approx(0.2)


@pytest.mark.parametrize("value", [0, 1])
def test_an_empty_or_collapsed_clip_stays_finite(value):
    assert not head(Skeleton(np.full((3, 1, 17, 2), value, np.float32), COCO17)).joints.any()


def test_scores_pass_through_the_cache_and_geometry_untouched():
    clip, features = scene(), SkeletonFeatures(["joint", "score"])
    steps = [
        KeepBodies(4),
        CenterSkeleton(),
        NormalizeSkeleton(),
        UniformSample(6),
        RandomRotate(),
        RandomScale(),
    ]
    pipeline = Pipeline([*steps, Flip(1), features])
    (result,) = pipeline.views(pipeline.prepared(clip), np.random.default_rng(0))
    assert result.frame_shape == (4, 17, 3)
    np.testing.assert_array_equal(result.joints[:, :3, :, 2], clip.scores[:, :, COCO17.mirrored])
    assert not result.joints[:, 2:].any()


def test_without_scores_every_seen_joint_scores_one():
    clip = Skeleton(scene().joints, COCO17)
    scores = SkeletonFeatures(["score"])(clip, None).joints
    np.testing.assert_array_equal(scores[..., 0, 0], clip.present)


def test_a_flip_swaps_sides_and_leaves_its_input_alone():
    clip, before = scene(), scene().joints
    flipped = Flip(1)(clip, np.random.default_rng(0))
    np.testing.assert_array_equal(flipped.joints[:, :, 9], before[:, :, 10] * (-1, 1))
    np.testing.assert_array_equal(clip.joints, before)


@pytest.mark.parametrize("axes", [2, 3])
def test_rotation_keeps_distances(axes):
    clip = scene(axes=axes)
    turned = RandomRotate(30)(clip, np.random.default_rng(0)).joints
    assert not np.allclose(turned, clip.joints)
    np.testing.assert_allclose(
        np.linalg.norm(turned, axis=-1), np.linalg.norm(clip.joints, axis=-1), rtol=1e-5
    )


def test_aligning_takes_out_the_cameras_angle():
    clip, align = scene(NTU25, 3), CenterSkeleton(align=True)
    turned = RandomRotate(80)(clip, np.random.default_rng(0))
    np.testing.assert_allclose(align(turned, None).joints, align(clip, None).joints, atol=1e-5)


def test_bones_and_motion():
    clip = scene()
    result = SkeletonFeatures(["bone", "joint_motion"])(clip, None).joints
    np.testing.assert_array_equal(result[:, :, 9, :2], clip.joints[:, :, 9] - clip.joints[:, :, 7])
    np.testing.assert_array_equal(result[:-1, 1, :, 2:], np.diff(clip.joints[:, 1], axis=0))
    assert not result[1, 0].any()  # Appearing is not moving.


def test_the_main_body_is_the_first_that_is_seen_without_its_gaps():
    joints = np.zeros((4, 3, 17, 2), np.float32)
    joints[[1, 3], 1], joints[:, 2] = 5, 7
    kept = KeepMainBody()(Skeleton(joints, COCO17, times=np.arange(4.0)), None)
    assert (kept.joints.shape, set(kept.joints.flat), kept.times.tolist()) == ((2, 1, 17, 2), {5}, [1, 3])
    assert KeepMainBody()(Skeleton(joints * 0, COCO17), None).joints.shape == (4, 1, 17, 2)


@pytest.mark.parametrize("axes", [2, 3])
def test_stretching_fills_the_cube_with_the_bodies_that_are_there(axes):
    clip = scene(axes=axes)
    stretched = StretchToCube()(clip, None)
    points = clip.joints[clip.present].reshape(-1, axes)
    expected = 2 * (points - points.min(0)) / np.ptp(points, axis=0) - 1
    np.testing.assert_allclose(stretched.joints[clip.present].reshape(-1, axes), expected, atol=1e-5)
    assert not stretched.joints[~clip.present].any()


def test_stretching_leaves_a_flat_axis_finite():
    clip = scene(axes=3)
    flat = clip.with_joints(clip.joints * np.float32([1, 1, 0]))
    assert not StretchToCube()(flat, None).joints[..., 2].any()
