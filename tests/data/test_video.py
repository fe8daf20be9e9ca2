"""Decoding: our frames are the ones that ffmpeg shows."""

import math
import struct

import numpy as np
import pytest

import actiontk
from actiontk import DataError, VideoFile, VideoSegment, read_video
from actiontk.data.video import decoder
from actiontk.data.video import frames as frames_module
from actiontk.data.video.decoder import FileFrames
from actiontk.data.video.times import frame_times, frames_between
from actiontk.data.video.track import VideoTrack
from actiontk.data.video.truncation import missing_bytes
from actiontk_zoo.transforms.video import Resize
from tests.support.helpers import numbered_frames, write_video
from tests.support.video import differences, ffmpeg, make, needs_ffmpeg, set_matrix, shown

H264 = "-c:v libx264 -pix_fmt yuv420p"
BT709 = "-vf scale=out_color_matrix=bt709 -colorspace bt709 -color_primaries bt709 -color_trc bt709"
FULL_RANGE = "-vf scale=out_range=pc -color_range pc"
VARIABLE_RATE = r"-vf select=lt(n\,5)+not(mod(n\,3)) -fps_mode vfr"
CENTRED = "-chroma_sample_location center"  # In scaling, old FFmpeg assumes this, and new reads the tag.
AUDIO = "-f lavfi -i sine=duration=1"
FILES = {
    "b-frames.mp4": f"{H264} -x264-params bframes=3:b-adapt=0:keyint=7:open-gop=1",
    "b-frames.avi": f"{H264} -x264-params bframes=3:b-adapt=0",
    "xvid.avi": "-c:v mpeg4 -bf 2 -vtag xvid",
    "dropped-frames.avi": f"-c:v mpeg4 {VARIABLE_RATE}",
    "variable-rate.mp4": f"{H264} {VARIABLE_RATE}",
    "no-count.mkv": f"{H264} {VARIABLE_RATE} -live 1",
    "fragments.mp4": f"{H264} -g 5 -movflags frag_keyframe+empty_moov",
    "no-times.h264": H264,
    "late-start.ts": f"{H264} -output_ts_offset 100",
    "mpeg2.mpg": "-c:v mpeg2video -bf 2",
    "with-audio.mov": f"{AUDIO} {H264}",
    "odd.webm": "-s 51x37 -c:v libvpx-vp9 -deadline realtime -pix_fmt yuv420p",
    "odd-444.mp4": "-s 51x37 -c:v libx264 -pix_fmt yuv444p",
    "grey.mkv": "-c:v ffv1 -pix_fmt gray",
    "grey-16.mkv": "-c:v ffv1 -pix_fmt gray16le",
    "grey.mp4": "-c:v libx264 -pix_fmt gray",
    "bt709.mp4": f"{H264} {BT709}",
    "bt2020.mp4": "-c:v libx264 -pix_fmt yuv420p10le -vf scale=out_color_matrix=bt2020 -colorspace bt2020nc"
    f" -color_primaries bt2020 -color_trc bt2020-10 {CENTRED}",
    "reserved-tags.mp4": f"{H264} -bsf:v h264_metadata=colour_primaries=3:transfer_characteristics=0",
    "reserved-matrix.mp4": f"{H264} -bsf:v h264_metadata=matrix_coefficients=3",
    "ycgco.mp4": f"{H264} -colorspace ycgco",
    "mislabelled-rgb.mp4": f"{H264} -bsf:v h264_metadata=matrix_coefficients=0",
    "full-range.mp4": f"{H264} {FULL_RANGE}",
    "full-range.webm": f"-c:v libvpx-vp9 -deadline realtime -pix_fmt yuv420p {FULL_RANGE}",
    "mjpeg.avi": "-c:v mjpeg -pix_fmt yuvj422p",
    "prores.mov": "-c:v prores_ks",
    "hevc.mp4": "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none:pools=none",
    "alpha.mov": "-c:v png -pix_fmt rgba",
    "bgr.avi": "-c:v rawvideo -pix_fmt bgr24",
    "palette.gif": "",
    "interlaced.mp4": f"{H264} -flags +ilme+ildct",
    "dvr.264": f"{H264} -f h264",
    "vp8.webm": "-c:v libvpx -auto-alt-ref 1 -deadline realtime",
    "h264.flv": H264,
    "one-frame.mp4": f"{H264} -frames:v 1",
    "windows.wmv": "",
    "latin-1-title.avi": "-metadata title=caf\udce9",
    "two-tracks.mkv": f"{H264} -map 0 -map 0 -s:v:0 32x24 -disposition:v:0 0 -disposition:v:1 default",
}


def assert_as_shown(path):
    ours = read_video(path)
    assert differences(ours, shown(path)).max() < 1  # Versions of FFmpeg may round differently.
    order = np.random.default_rng(0).integers(len(ours), size=6)
    assert np.array_equal(read_video(path, order), ours[order])
    return ours


@needs_ffmpeg
@pytest.mark.parametrize("name", FILES)
def test_frames_are_those_that_ffmpeg_shows(tmp_path, name):
    path = make(tmp_path / name, FILES[name])
    assert_as_shown(path)
    assert np.array_equal(frame_times(path), VideoFile(path).read().times)


@needs_ffmpeg
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_rotation_and_mirroring(tmp_path, transposed, signs):
    path = make(tmp_path / "phone.mp4", H264, seconds=0.1)
    set_matrix(path, *((0, *signs, 0) if transposed else (signs[0], 0, 0, signs[1])))
    assert assert_as_shown(path).shape[1:3] == ((64, 48) if transposed else (48, 64))


@needs_ffmpeg
def test_rotation_by_any_angle(tmp_path):
    path = make(tmp_path / "tilted.mp4", H264, size="256x192", seconds=0.1)
    cos, sin = math.cos(math.radians(30)), math.sin(math.radians(30))
    set_matrix(path, cos, sin, -sin, cos)
    assert_as_shown(path)


@needs_ffmpeg
def test_an_edit_list_hides_the_frames_before_a_cut(tmp_path):
    whole = make(tmp_path / "whole.mp4", H264)
    ffmpeg("-ss", 0.2, "-i", whole, "-c", "copy", tmp_path / "cut.mp4")
    assert np.array_equal(assert_as_shown(tmp_path / "cut.mp4"), read_video(whole)[5:])
    assert frame_times(tmp_path / "cut.mp4") == pytest.approx(np.arange(15) / 25)
    assert np.array_equal(list(VideoSegment(tmp_path / "cut.mp4", 0.2).read().frames), read_video(whole)[10:])


@needs_ffmpeg
def test_joined_streams_keep_the_first_size_and_their_time_runs_on(tmp_path, capsys):
    parts = [
        make(tmp_path / f"{size}.ts", f"{H264} {CENTRED}", size).read_bytes() for size in ("64x48", "96x64")
    ]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    assert assert_as_shown(path).shape == (40, 48, 64, 3)
    assert [time for time, _ in FileFrames(path).timed()] == pytest.approx(np.arange(40) / 25)
    assert frame_times(path) == pytest.approx(np.arange(40) / 25)
    assert "joined.ts changes from 64x48 to 96x64 at frame 20" in capsys.readouterr().err


@needs_ffmpeg
def test_cover_art_is_not_the_video(tmp_path):
    cover, clip = make(tmp_path / "cover.png", "-frames:v 1", "128x128"), make(tmp_path / "clip.mp4", H264)
    art = ("-c", "copy", "-disposition:v:0", "attached_pic")
    ffmpeg("-i", cover, "-i", clip, "-map", 0, "-map", 1, *art, tmp_path / "film.mp4")
    assert np.array_equal(read_video(tmp_path / "film.mp4"), read_video(clip))
    ffmpeg("-i", cover, *AUDIO.split(), "-map", 0, "-map", 1, *art, "-c:a", "aac", tmp_path / "song.mp4")
    with pytest.raises(DataError, match=r"song\.mp4 has no video stream, only audio"):
        read_video(tmp_path / "song.mp4")


@pytest.mark.parametrize("claimed", [0, 3, 21, 2_000_000])
def test_a_wrong_frame_count_is_ignored(tmp_path, claimed):
    path = write_video(tmp_path / "clip.avi", numbered_frames(20))
    right, data = read_video(path), bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, claimed)
    struct.pack_into("<I", data, data.index(b"strh") + 40, claimed)
    path.write_bytes(data)
    assert len(right) == len(VideoFile(path).read()) == 20
    assert np.array_equal(read_video(path), right)


@needs_ffmpeg
def test_a_damaged_frame_is_passed_over_as_ffmpeg_does(tmp_path, capsys):
    path = make(tmp_path / "clip.avi", "-c:v mjpeg")
    data = bytearray(path.read_bytes())
    start = data.rindex(b"00dc", 0, len(data) // 2)
    size = int.from_bytes(data[start + 4 : start + 8], "little")
    data[start + 8 : start + 8 + size] = bytes(size)
    path.write_bytes(data)
    assert len(assert_as_shown(path)) == 19
    capsys.readouterr()
    video = VideoFile(path).read()
    assert len(video) == len(video.to_array()) == 19
    assert len(VideoSegment(path, 0.6).read()) == 5
    assert capsys.readouterr().err.splitlines() == [
        f"{path}: 1 of its 20 frames cannot be decoded, and are left out."
    ]


def test_a_lost_index_and_a_trailer_are_harmless(tmp_path):
    avi, mp4 = (write_video(tmp_path / name, numbered_frames(20)) for name in ("clip.avi", "clip.mp4"))
    avi.write_bytes(avi.read_bytes().rpartition(b"idx1")[0])
    mp4.write_bytes(mp4.read_bytes() + b"Image_UTC_Data1600000000000SEFT")
    assert len(read_video(avi)) == len(read_video(mp4)) == 20


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", ""), ("fast.mp4", "-movflags faststart"), ("a.avi", ""), ("a.mkv", "")]
)
def test_a_truncated_file_is_named(tmp_path, name, options):
    path = make(tmp_path / name, f"-c:v mpeg4 -g 1 {options}")
    data = path.read_bytes()
    assert missing_bytes(path) == 0
    for size in [*np.random.default_rng(0).integers(1, len(data) - 400, 12), 1, 13]:
        path.write_bytes(data[:size])
        with pytest.raises(DataError, match=f"{name} is truncated"):
            read_video(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv"])
def test_random_damage_gives_frames_or_a_plain_error(tmp_path, name):
    path, rng = write_video(tmp_path / name, numbered_frames(6)), np.random.default_rng(0)
    data, outcomes = np.fromfile(path, np.uint8), set()
    for _ in range(60):
        damaged = data.copy()
        damaged[rng.integers(len(data), size=25)] = rng.integers(256, size=25)
        damaged.tofile(path)
        try:
            outcomes.add(read_video(path).ndim)
        except DataError as error:
            outcomes.add(name in str(error))
    assert outcomes == {4, True}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"<html>Not found</html>", "not a video"), (None, "No such file")],
)
def test_unusable_files_are_named_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(DataError, match=rf"bad\.mp4.*{cause}"):
        read_video(tmp_path / "bad.mp4")


def test_text_is_not_video(tmp_path):
    (tmp_path / "notes.txt").write_text("Some notes.\n" * 100)
    with pytest.raises(DataError, match="not a video"):
        read_video("notes.txt")


def test_awkward_names_and_frame_numbers(tmp_path):
    write_video(tmp_path / "concat:é %d [1].avi", numbered_frames(5))
    assert read_video("concat:é %d [1].avi", [4, 0, 4]).mean(axis=(1, 2, 3)) == pytest.approx(
        [16, 0, 16], abs=2
    )
    with pytest.raises(DataError, match="has 5 frames, so there is no frame 5"):
        read_video("concat:é %d [1].avi", [5])
    with pytest.raises(DataError, match="counting from 0"):
        read_video("concat:é %d [1].avi", [-1])


@pytest.mark.parametrize("name", ["counted.mp4", "uncounted.m4v"])
def test_limits(tmp_path, monkeypatch, name):
    path = write_video(tmp_path / name, numbered_frames(30))
    if name == "uncounted.m4v":
        monkeypatch.setattr(VideoTrack, "has_more_than", lambda *_: False)
    monkeypatch.setattr(decoder, "MAX_FRAMES", 20)
    with pytest.raises(DataError, match=f"{name} has over 20 frames"):
        next(iter(FileFrames(path))) if name == "counted.mp4" else read_video(path)
    assert len(list(FileFrames(path).timed())) == 30
    assert len(VideoSegment(path, 0.4).read()) == len(VideoFile(path, 10).read()) == 20
    assert len(read_video(path, [29])) == 1
    monkeypatch.setattr(frames_module, "MAX_PIXELS", 1000)
    with pytest.raises(DataError, match="is 48x32; the limit is 1,000 pixels"):
        read_video(path, [0])


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("open-gop.mp4", f"{H264} -x264-params bframes=3:b-adapt=0:keyint=10:open-gop=1"),
        ("refresh.mp4", f"{H264} -x264-params keyint=10:intra-refresh=1"),
        ("variable.mkv", f"{H264} -g 6 {VARIABLE_RATE}"),
        ("h264.avi", f"{H264} -g 10"),
        ("xvid.avi", "-c:v mpeg4 -bf 2 -g 10"),
        ("late.ts", f"{H264} -g 10 -output_ts_offset 100"),
    ],
)
def test_a_segment_has_exactly_the_frames_of_its_time(tmp_path, name, options):
    path = make(tmp_path / name, options, seconds=3)
    times, frames = map(np.array, zip(*FileFrames(path).timed(), strict=True))
    made = [n / 25 for n in range(75) if "variable" not in name or n < 5 or n % 3 == 0]
    assert times - times[0] == pytest.approx(made, abs=1e-6)
    assert times[0] == pytest.approx(0, abs=0.09 if name.endswith("avi") else 1e-6)
    rng = np.random.default_rng(0)
    for start in [*(rng.integers(140, size=25) / 50), times[-1]]:
        end = min(start + rng.integers(7, 40) / 50, times[-1] + 0.04)
        within = (times > start - 1e-6) & (times < end - 1e-6)
        assert np.array_equal(list(VideoSegment(path, start, end).read().frames), frames[within])
        assert np.array_equal(frame_times(path)[frames_between(times, start, end)], times[within])
    with pytest.raises(DataError, match=f"{name} has no frame in the segment from 60 s: its last is at"):
        len(VideoSegment(path, 60).read())


def test_a_late_segment_is_not_decoded_from_the_start(tmp_path, monkeypatch):
    path = write_video(tmp_path / "long.mp4", np.tile(numbered_frames(50), (10, 1, 1, 1)))
    decoded, pictures = [], VideoTrack._pictures
    monkeypatch.setattr(
        VideoTrack,
        "_pictures",
        lambda self: (decoded.append(1) or item for item in pictures(self)),
    )
    frames = list(iter(VideoSegment(path, 18.4, 18.6).read().frames))
    assert np.mean(frames, axis=(1, 2, 3)) == pytest.approx([40, 44, 48, 52, 56], abs=2)
    assert len(decoded) < 25


@needs_ffmpeg
@pytest.mark.parametrize("options", [BT709, FULL_RANGE, "-pix_fmt yuv420p10le", "-s 642x362"])
@pytest.mark.parametrize("size", [{"short_side": 64}, {"max_side": 100}, {"size": (150, 40)}])
def test_shrinking_in_the_decoder_gives_the_same_picture(tmp_path, options, size):
    path = make(tmp_path / "large.mp4", f"{H264} -preset ultrafast {options}", "640x360", seconds=0.04)
    set_matrix(path, 0, 1, -1, 0)
    from_file = Resize(**size)(VideoFile(path).read(), None).to_array()
    from_frames = Resize(**size)(actiontk.Video(read_video(path)), None).to_array()
    assert differences(from_file, from_frames).max() < 3.5  # The colour bars' hard edges are the worst case.
    assert np.median(np.abs(from_file.astype(int) - from_frames)) <= 1


@needs_ffmpeg
@pytest.mark.parametrize(
    "pattern", ["kth/boxing/*", "ucf101/**/*.avi", "weizmann/*/eli_r*", "utd-mhad/*/a1_s1_t1*4"]
)
def test_real_files(real_data, pattern):
    paths = sorted(real_data.glob(pattern))
    assert paths
    for path in paths:
        assert_as_shown(path)
