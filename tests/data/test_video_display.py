"""Video that a player does not show as it is stored: anamorphic, high dynamic range, and depth."""

import numpy as np
import pytest
from PIL import Image

from actiontk import DataError, FrameFolder, Video, VideoFile, read_video
from actiontk.data.pipeline import Pipeline
from actiontk_zoo.transforms.video import Resize
from tests.support.video import differences, ffmpeg, make, needs_ffmpeg, set_matrix, shown

H264 = "-c:v libx264 -pix_fmt yuv420p"
pytestmark = needs_ffmpeg


def version_1_frames(path):
    pipeline = Pipeline([])
    pipeline.keep_stored_pixels()
    return pipeline.once[0](VideoFile(path).read().map(np.copy), None).to_array()


def test_anamorphic_video_gets_square_pixels(tmp_path):
    path = make(tmp_path / "dvd.mp4", f"{H264} -aspect 4:3 -chroma_sample_location center", "96x96", 0.1)
    ffmpeg("-i", path, "-vf", "scale=iw*sar:ih,setsar=1", "-c:v", "png", tmp_path / "square.mov")
    assert differences(read_video(path), shown(tmp_path / "square.mov")).max() < 1.5
    assert Resize(short_side=24)(VideoFile(path).read(), None).frame_shape == (24, 32, 3)
    assert differences(version_1_frames(path), shown(path)).max() < 1
    set_matrix(path, 0, 1, -1, 0)
    assert read_video(path).shape[1:3] == (128, 96)


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_video_looks_like_the_ordinary_video_that_it_was_made_from(tmp_path, transfer):
    if b" zscale " not in ffmpeg("-filters"):
        pytest.skip("needs an ffmpeg with zscale")
    colours = np.random.default_rng(0).integers(30, 215, (4, 4, 3), np.uint8)
    colours[0] = np.array([40, 100, 160, 200])[:, None]
    Image.fromarray(colours.repeat(16, 0).repeat(16, 1)).save(tmp_path / "sdr.png")
    # ITU-R BT.2408 puts the white of ordinary video at 203 nits.
    to_hdr = f"format=gbrp,zscale=tin=bt709:pin=bt709:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    tags = f"-colorspace bt2020nc -color_primaries bt2020 -color_trc {transfer} -c:v libx264 -qp 0"
    path = tmp_path / "phone.mp4"
    ffmpeg("-i", tmp_path / "sdr.png", "-vf", f"{to_hdr},format=yuv420p10le", *tags.split(), path)
    errors = np.abs(read_video(path)[0, 8::16, 8::16] - colours.astype(int))
    assert errors.mean() < 6 and errors[0].max() <= 3
    assert np.abs(version_1_frames(path)[0, 8::16, 8::16] - colours.astype(int)).mean() > 15
    small = Resize(size=16)(VideoFile(path).read(), None).to_array()
    assert differences(small, Resize(size=16)(Video(read_video(path)), None).to_array()).max() < 4


def write_grey(folder, frames):
    """Write 16-bit images, and a video of them."""
    folder.mkdir()
    for number, values in enumerate(frames):
        Image.fromarray(np.tile(np.array(values, np.uint16), (8, 1))).save(folder / f"{number}.png")
    ffmpeg("-i", folder / "%d.png", "-c:v", "ffv1", folder.with_suffix(".mkv"))
    return FrameFolder(folder), VideoFile(folder.with_suffix(".mkv"))


def test_depth_has_one_scale_whatever_a_file_holds(tmp_path, capsys):
    room = write_grey(tmp_path / "room", [[0, 500, 2500, 4500, 10_000, 65_535]] * 2)
    desk = write_grey(tmp_path / "desk", [[0] * 6, [500, 500, 500, 500, 500, 2500]])
    for source in room:
        capsys.readouterr()
        assert source.read().to_array()[1, 0].T.tolist() == [[0, 15, 128, 240, 255, 255]] * 3
        assert capsys.readouterr().err.count("16-bit grey frames are read as depth") == 1
        assert source.read().as_stored().to_array()[0, 0, :4, 0] == pytest.approx([0, 2, 10, 18], abs=1)
    for source in desk:
        assert source.read().to_array()[1, 0, -2:, 0].tolist() == [15, 128]


@pytest.mark.parametrize("frames", [[[12_000] * 8], [[0] * 8, [40_000] * 8]])
def test_16_bit_grey_that_may_not_be_millimetres_is_refused(tmp_path, frames):
    for source in write_grey(tmp_path / "unclear", frames):
        with pytest.raises(DataError, match=r"unclear.* is 16-bit grey, with values around"):
            source.read().to_array()
