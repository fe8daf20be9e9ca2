"""Motion features, on synthetic videos whose motion is known."""

import numpy as np
import pytest

from actiontk import Video
from actiontk_zoo.extractors.motion import MotionFeatures
from actiontk_zoo.extractors.motion_histograms import histograms, without_left_and_right
from tests.support.motion import moving_square

FOLLOWING, FIXED, WHOLE = range(3)
RIGHT, DOWN, LEFT, UP = 0, 2, 4, 6


def flow_directions(frames, view, times=None):
    values = MotionFeatures()(Video(frames, times)).values[:, view]
    return (values.reshape(-1, 34)[:, :8] ** 2).mean(0)


@pytest.mark.parametrize(("dx", "dy", "direction"), [(2, 0, RIGHT), (0, 2, DOWN), (-2, 0, LEFT), (0, -2, UP)])
def test_a_square_on_black_is_not_taken_for_a_moving_camera(dx, dy, direction):
    directions = flow_directions(moving_square(dx, dy), FIXED)
    assert directions[direction] > 0.8 * directions.sum()


def test_a_pan_shows_only_in_the_whole_frame():
    frames = moving_square(0, 2, pan=-2)
    assert flow_directions(frames, FIXED).argmax() == DOWN
    assert flow_directions(frames, WHOLE).argmax() == LEFT


def test_speed_is_measured_in_seconds_and_not_in_frames():
    def speed(step, fps):
        return flow_directions(moving_square(step, 0, 6), WHOLE, np.arange(6) / fps)[RIGHT]

    assert speed(2, 15) == pytest.approx(speed(3, 10), rel=0.1)
    assert speed(2, 15) > 1.5 * speed(2, 5)


def test_the_following_view_hardly_depends_on_the_place():
    here, there, other = (
        MotionFeatures()(Video(frames)).values[:, FOLLOWING]
        for frames in (moving_square(2, 0), moving_square(2, 0, start=(20, 70)), moving_square(0, 2))
    )
    assert np.linalg.norm(here - there) < 0.5 * np.linalg.norm(here - other)


def test_mirrored_maps_give_the_same_histograms_without_left_and_right():
    rng = np.random.default_rng(0)
    picture, flow, change = (rng.normal(size=(2, 32, 32, count)).astype(np.float32) for count in (1, 2, 1))
    plain = histograms(picture, flow, change)
    mirrored = histograms(picture[:, :, ::-1], flow[:, :, ::-1] * np.float32([-1, 1]), change[:, :, ::-1])
    assert not np.allclose(plain, mirrored, atol=0.01)
    np.testing.assert_allclose(without_left_and_right(plain), without_left_and_right(mirrored), atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 48, 64), (2, 1, 1), (4, 2, 900), (4, 700, 9), (3, 720, 1280)])
@pytest.mark.parametrize("levels", [1, 256])
def test_any_length_and_size_gives_finite_values(shape, levels):
    extractor = MotionFeatures()
    video = Video(np.random.default_rng(0).integers(levels, size=(*shape, 3), dtype=np.uint8))
    features = extractor(video)
    assert features.frame_shape == extractor.example(video).frame_shape
    assert np.isfinite(features.values).all()


def test_a_long_clip_gives_a_count_of_moments_or_a_rate():
    video = Video(np.zeros((300, 8, 8, 3), np.uint8), np.arange(300) / 30)
    np.testing.assert_allclose(MotionFeatures(frames=5)(video).times, [1, 3, 5, 7, 9], atol=0.3)
    np.testing.assert_allclose(MotionFeatures(fps=1)(video).times, np.arange(10))
