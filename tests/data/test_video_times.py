"""The times of a video's frames, and segments cut by them."""

import numpy as np
import pytest

from actiontk import DataError, Video, VideoFile, VideoSegment, read_video
from actiontk.data.video.rgb_converter import RGBConverter
from actiontk.data.video.times import frame_times, frames_between, video_duration
from actiontk.data.video.track import VideoTrack
from tests.support.helpers import numbered_frames, write_video
from tests.support.video import ffmpeg, make, needs_ffmpeg

H264 = "-c:v libx264 -pix_fmt yuv420p"


@pytest.fixture
def work(monkeypatch):
    """Count the frames that are decoded, and those that are converted to RGB."""
    counts, pictures, convert = {"decoded": 0, "converted": 0}, VideoTrack._pictures, RGBConverter.__call__

    def count(name, value):
        counts[name] += 1
        return value

    monkeypatch.setattr(
        VideoTrack, "_pictures", lambda self: (count("decoded", item) for item in pictures(self))
    )
    monkeypatch.setattr(RGBConverter, "__call__", lambda self, item: count("converted", convert(self, item)))
    return counts


@needs_ffmpeg
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_times_and_duration_need_no_decoding(tmp_path, work, name):
    path = make(tmp_path / name, H264, seconds=2)
    assert frame_times(path) == pytest.approx(np.arange(50) / 25)
    assert video_duration(path) == pytest.approx(2)
    assert work["decoded"] < 10
    make(path, H264, seconds=1)
    assert len(frame_times(path)) == 25


@needs_ffmpeg
def test_a_picture_that_starts_after_the_sound(tmp_path):
    picture, path = make(tmp_path / "picture.mkv", H264, seconds=1), tmp_path / "late.mkv"
    sound = "-f lavfi -i sine=duration=1.5 -itsoffset 0.5 -i".split()  # noqa: SIM905
    ffmpeg(*sound, picture, "-c:v", "copy", "-c:a", "pcm_s16le", path)
    assert frame_times(path) == pytest.approx(0.5 + np.arange(25) / 25)
    assert frames_between(frame_times(path), 0.7, 1.1) == slice(5, 15)
    assert np.array_equal(VideoSegment(path, 0.7, 1.1).read().to_array(), read_video(picture)[5:15])
    with pytest.raises(DataError, match="the picture starts later"):
        len(VideoSegment(path, 0, 0.3).read())


@needs_ffmpeg
@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [(2, 4, [9]), (2, 5.05, [9, 10, 11]), (4.9, 5.05, [10, 11]), (0.3, 4, [8, 9])],
)
def test_a_frame_stays_on_screen_through_a_still_stretch(tmp_path, start, end, expected):
    path = make(tmp_path / "screen.mp4", rf"{H264} -vf setpts=PTS+gte(N\,10)*115 -fps_mode vfr")
    assert np.array_equal(VideoSegment(path, start, end).read().to_array(), read_video(path)[expected])
    assert list(range(20))[frames_between(frame_times(path), start, end)] == expected


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_a_segment_past_the_end_is_refused_beyond_two_frames(tmp_path, name, capsys):
    path = write_video(tmp_path / name, numbered_frames(25))
    assert len(VideoSegment(path, 0.6, 1.08).read()) == 10
    for end in (1.2, 3600):
        with pytest.raises(DataError, match=f"{name} lasts 1 s, so a segment cannot end at {end} s"):
            VideoSegment(path, 0.6, end).read().to_bytes()
    assert len(VideoFile(path, 20, 40).read()) == 5
    assert capsys.readouterr().err.splitlines() == [f"{path} has 25 frames, but 40 are asked for."]


def test_times_are_kept_through_map_take_and_the_cache(tmp_path):
    video = VideoSegment(write_video(tmp_path / "a.mp4", numbered_frames(25)), 0.4).read().map(np.flipud)
    cached = Video.from_bytes(memoryview(video.to_bytes()))
    for each in (video, cached, Video(video.to_array(), video.times).map(np.flipud)):
        assert each.times == pytest.approx(np.arange(10, 25) / 25)
        assert each.take(np.array([3, 0, 3])).times == pytest.approx([0.52, 0.4, 0.52])
        assert [time for time, _ in each.timed(max_fps=5)] == pytest.approx([0.4, 0.6, 0.8])
    untimed = Video.from_bytes(memoryview(Video(numbered_frames(3)).to_bytes()))
    assert untimed.times is None and untimed.take(np.array([1])).times is None
    assert [time for time, _ in untimed.timed(max_fps=1)] == [None] * 3
    with pytest.raises(ValueError, match="3 frames need as many times"):
        Video(numbered_frames(3), [0, 1])


def test_a_few_frames_cost_one_pass_and_only_they_are_converted(tmp_path, work):
    video = VideoFile(write_video(tmp_path / "a.mp4", numbered_frames(50))).read().map(np.flipud)
    taken = video.take(np.array([30, 5, 30, 12])).to_array()
    assert taken.mean(axis=(1, 2, 3)) == pytest.approx([120, 20, 120, 48], abs=2)
    assert work == {"decoded": 31, "converted": 3}
    assert len(list(video.timed(max_fps=2))) == 4
    assert work == {"decoded": 81, "converted": 7}


def test_a_rate_limit_keeps_every_frame_of_that_rate_despite_rounded_times():
    video = Video(np.zeros((300, 1, 1, 3), np.uint8), np.round(np.arange(300) / 30, 3))
    assert [len(list(video.timed(rate))) for rate in (60, 30, 12, 10)] == [300, 300, 120, 100]


def test_reduced_frames_keep_their_shape_and_enough_pixels(tmp_path):
    video = VideoFile(write_video(tmp_path / "a.mp4", numbered_frames(2, 128, 256))).read()
    assert [video.reduced(side).frame_shape[:2] for side in (65, 64, 20)] == [(128, 256), (64, 128), (32, 64)]
