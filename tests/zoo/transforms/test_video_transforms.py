"""The frame samplers, the transforms of video, and the order in which a pipeline runs them."""

import mmcv
import numpy as np
import pytest
from PIL import Image

from actiontk import Video
from actiontk.data.pipeline import Pipeline
from actiontk_zoo.transforms.flip import Flip
from actiontk_zoo.transforms.sampling import StridedSample, UniformSample
from actiontk_zoo.transforms.video import (
    Crop,
    CropToForeground,
    FrameDifferences,
    FramesAsChannels,
    RandomResizedCrop,
    Resize,
)


def coordinates(frames, height=1, width=1):
    """A video whose channels are each pixel's frame, row and column."""
    return Video(np.moveaxis(np.indices((frames, height, width), np.uint8), 0, -1))


def picked(sampler, length, rng=None):
    return np.array([view.to_array()[:, 0, 0, 0] for view in sampler(coordinates(length), rng)], int)


def draws(count=200):
    return map(np.random.default_rng, range(count))


@pytest.mark.parametrize(
    ("sampler", "length", "expected"),
    [
        (UniformSample(4), 40, [[5, 15, 25, 35]]),
        (UniformSample(4, views=2, min_span=0.5), 16, [[1, 5, 9, 13], [3, 7, 11, 15]]),
        (UniformSample(4), 2, [[0, 0, 1, 1]]),
        (UniformSample(3), 1, [[0, 0, 0]]),
        (UniformSample(2, snippet=3, stride=2), 24, [[5, 7, 9, 15, 17, 19]]),
        (UniformSample(2, snippet=3, stride=2), 4, [[0, 2, 3, 0, 2, 3]]),
        (StridedSample(3, stride=2), 11, [[3, 5, 7]]),
        (StridedSample(3, stride=2, views=3), 11, [[0, 2, 4], [3, 5, 7], [6, 8, 10]]),
        (StridedSample(4, stride=2), 4, [[0, 2, 3, 3]]),
        (StridedSample(2, views=2), 1, [[0, 0], [0, 0]]),
    ],
)
def test_frames_in_testing(sampler, length, expected):
    assert picked(sampler, length).tolist() == expected


def test_uniform_sampling_takes_a_frame_from_each_part():
    for rng in draws():
        length, frames = rng.integers(1, 200), rng.integers(1, 40)
        (indices,) = picked(UniformSample(frames, views=3), length, rng)
        edges = np.arange(frames + 1) * length / frames
        assert (indices + 1 > edges[:-1]).all() and (indices < edges[1:]).all()


def test_snippets_keep_their_stride_inside_the_clip():
    for rng in draws():
        length, stride = rng.integers(7, 200), rng.integers(1, 4)
        (indices,) = picked(UniformSample(5, min_span=0.5, snippet=3, stride=stride), length, rng)
        assert (np.diff(indices.reshape(5, 3)) == stride).all()


def seconds_sampled(sampler, times, training_fps=25):
    pipeline = Pipeline([sampler])
    pipeline.set_training_fps(training_fps)
    (view,) = pipeline.views(Video(np.zeros((len(times), 1, 1, 3), np.uint8), times), None)
    return view.times


@pytest.mark.parametrize("fps", [12.5, 15, 25, 29.97, 50, 240])
@pytest.mark.parametrize("sampler", [StridedSample(8, stride=4), UniformSample(2, snippet=3, stride=4)])
def test_strides_follow_time_at_any_rate(sampler, fps):
    expected = seconds_sampled(sampler, np.arange(100) / 25)
    found = seconds_sampled(sampler, np.arange(round(4 * fps)) / fps)
    assert found == pytest.approx(expected, abs=max(1 / fps, 0.021))


def test_strides_follow_time_where_the_rate_varies():
    times = np.r_[np.arange(0, 1, 0.02), np.arange(1, 2, 0.08)]
    assert np.diff(seconds_sampled(StridedSample(12, stride=4), times)) == pytest.approx(0.16, abs=0.05)


def test_strides_count_frames_without_a_training_rate_and_after_another_sampler():
    times = np.arange(100) / 50
    assert np.diff(seconds_sampled(StridedSample(4, stride=2), times, None)) == pytest.approx(0.04)
    pipeline = Pipeline([UniformSample(10), StridedSample(5, stride=2)])
    pipeline.set_training_fps(25)
    (view,) = pipeline.views(Video(coordinates(100).frames, times), None)
    assert view.to_array()[:, 0, 0, 0].tolist() == [5, 25, 45, 65, 85]


@pytest.mark.parametrize("size", [(50, 70), (30, 40)])
def test_resizing_gives_the_pixels_of_mmcv(size):
    frame = np.random.default_rng(0).integers(256, size=(64, 82, 3), dtype=np.uint8)
    halved = mmcv.imresize(frame, (41, 32), interpolation="area") if size == (30, 40) else frame
    (ours,) = Resize(size=size)(Video([frame]), None).to_array()
    assert np.array_equal(ours, mmcv.imresize(halved, size[::-1], interpolation="bilinear"))


def test_frame_differences():
    frames = np.random.default_rng(0).integers(256, size=(4, 5, 6, 3), dtype=np.uint8)
    expected = 128 + 2 * np.diff(frames.astype(int), axis=0, append=frames[-1:])
    np.testing.assert_array_equal(FrameDifferences()(Video(frames), None).to_array(), expected.clip(0, 255))


def test_frames_as_channels():
    frames = np.arange(12, dtype=np.uint8).reshape(4, 1, 1, 3)
    assert FramesAsChannels()(Video(frames), None).to_array()[:, 0, 0].tolist() == [[0, 4, 8], [9, 10, 11]]


def test_a_random_crop_without_a_size_keeps_each_clip_s_own():
    clip, crop = coordinates(2, 30, 50), RandomResizedCrop(min_area=0.3)
    np.testing.assert_array_equal(crop(clip, None).to_array(), clip.to_array())
    cropped = [crop(clip, rng).to_array() for rng in draws(20)]
    assert {view.shape for view in cropped} == {(2, 30, 50, 3)}
    assert min(np.ptp(view[..., 2]) for view in cropped) < 35


def test_a_random_span_is_never_below_its_minimum():
    samples = np.concatenate([picked(UniformSample(50, min_span=0.5), 200, rng) for rng in draws()])
    spans = np.ptp(samples, axis=1)
    assert (np.diff(samples) >= 0).all()
    assert 95 <= spans.min() < 110 and spans.max() > 185


def test_strided_sampling_keeps_its_stride_inside_the_clip():
    for rng in draws():
        length, frames, stride = rng.integers(1, 200), rng.integers(1, 33), rng.integers(1, 5)
        (indices,) = picked(StridedSample(frames, stride, views=2), length, rng)
        assert indices.tolist() == [min(indices[0] + step * stride, length - 1) for step in range(frames)]
        assert indices[0] == 0 or indices[0] + (frames - 1) * stride < length


@pytest.mark.parametrize("sampler", [UniformSample(4), StridedSample(4, stride=2)])
def test_training_reaches_every_frame(sampler):
    assert {index for rng in draws() for index in picked(sampler, 21, rng).flat} == set(range(21))


@pytest.mark.parametrize(
    ("options", "shape", "expected"),
    [
        ({"short_side": 256}, (1080, 1920), (256, 455)),
        ({"short_side": 32}, (20, 10), (64, 32)),
        ({"max_side": 96}, (144, 180), (77, 96)),
        ({"max_side": 96}, (30, 40), (30, 40)),
        ({"max_side": 8}, (1, 500), (1, 8)),
        ({"size": (72, 48)}, (240, 320), (72, 48)),
    ],
)
def test_resized_shapes(options, shape, expected):
    assert Resize(**options)(Video(np.zeros((1, *shape, 3), np.uint8)), None).frame_shape == (*expected, 3)


def test_resizing_agrees_with_pillow_and_does_not_alias():
    for rng in draws(30):
        (height, width), size = rng.integers(60, 400, 2), tuple(rng.integers(20, 60, 2).tolist())
        blotches = Image.fromarray(rng.integers(256, size=(5, 5, 3), dtype=np.uint8))
        smooth = blotches.resize((width, height), Image.BICUBIC)
        (ours,) = Resize(size=size)(Video([np.array(smooth)]), None).to_array()
        assert np.abs(ours - np.array(smooth.resize(size[::-1], Image.BILINEAR), int)).mean() < 1.5
    stripes = np.zeros((1, 400, 400, 3), np.uint8)
    stripes[:, :, ::2] = 255
    assert np.allclose(Resize(size=57)(Video(stripes), None).to_array(), 127.5, atol=1)


@pytest.mark.parametrize(
    ("shape", "views", "corners"),
    [((10, 20), 1, [[2, 7]]), ((10, 20), 3, [[2, 0], [2, 7], [2, 14]]), ((20, 10), 2, [[0, 2], [14, 2]])],
)
def test_crops_in_testing(shape, views, corners):
    windows = [view.to_array() for view in Crop(6, views)(coordinates(2, *shape), None)]
    assert [window[0, 0, 0, 1:].tolist() for window in windows] == corners
    assert {window.shape for window in windows} == {(2, 6, 6, 3)}


def test_a_random_crop_holds_for_all_frames_and_reaches_every_place():
    clip, corners = coordinates(3, 6, 9), set()
    for rng in draws():
        (view,) = Crop((4, 6), views=3)(clip, rng)
        top, left = view.to_array()[0, 0, 0, 1:]
        assert np.array_equal(view.to_array(), clip.frames[:, top : top + 4, left : left + 6])
        corners.add((top, left))
    assert corners == set(np.ndindex(3, 4))
    with pytest.raises(ValueError, match="too small to crop"):
        Crop(7)(clip, None)


def test_a_random_resized_crop_keeps_to_its_area_and_stretch():
    clip, areas = coordinates(2, 100, 200), []
    for rng in draws(100):
        first, second = RandomResizedCrop(128, min_area=0.4, max_stretch=1.25)(clip, rng).to_array()[..., 1:]
        assert first.shape == (128, 128, 2) and np.array_equal(first, second)
        height, width = np.ptp(first, axis=(0, 1)) + 1.0
        assert 1 / 1.28 < width / height < 1.28
        areas.append(height * width / 100**2)
    assert 0.39 < min(areas) < 0.45 and 0.9 < max(areas) < 1.02
    assert np.array_equal(RandomResizedCrop(100)(clip, None).to_array(), clip.frames[:, :, 50:150])


def test_the_foreground_crop_covers_all_frames():
    frames = np.full((2, 50, 60, 3), 5, np.uint8)
    assert CropToForeground()(Video(frames), None).frame_shape == (50, 60, 3)
    frames[0, 1, 20, 0] = frames[1, 20, 59, 2] = 200
    assert np.array_equal(CropToForeground(margin=0.1)(Video(frames), None).to_array(), frames[:, :23, 16:])


def test_a_flip_mirrors_all_frames_in_training_only():
    clip = coordinates(3, 2, 4)
    assert np.array_equal(
        Flip(1)(clip, np.random.default_rng(0)).to_array(), coordinates(3, 2, 4).frames[:, :, ::-1]
    )
    assert np.array_equal(Flip(1)(clip, None).to_array(), coordinates(3, 2, 4).frames)


@pytest.mark.parametrize(
    "build",
    [
        Resize,
        lambda: Resize(8, max_side=8),
        lambda: Crop(0),
        lambda: UniformSample(0),
        lambda: StridedSample(2, 0),
    ],
)
def test_impossible_options_are_refused(build):
    with pytest.raises(ValueError):
        build()


def test_only_steps_that_cannot_change_the_result_move_before_the_cache():
    sample, resize, foreground, crop = (
        UniformSample(2, views=2),
        Resize(size=8),
        CropToForeground(),
        Crop(4, 3),
    )
    assert Pipeline([sample, resize, crop]).once == [resize]
    assert Pipeline([sample, foreground, resize]).once == []
    assert Pipeline([foreground, crop, resize]).once == [foreground]
    pipeline = Pipeline([sample, resize, crop])
    assert pipeline.finish(pipeline.prepared(coordinates(5, 16, 16)), None).shape == (6, 2, 4, 4, 3)
