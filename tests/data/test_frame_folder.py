"""Folders of images as video."""

import numpy as np
import pytest
from PIL import Image

from actiontk import DataError, FrameFolder
from actiontk.data.video import frames, sources


def write_images(folder, names):
    """Write images whose red is 10 times their position."""
    folder.mkdir(exist_ok=True)
    for position, name in enumerate(names):
        Image.new("RGB", (12, 8), (10 * position, 0, 200)).save(folder / name)
    return folder


def positions(source):
    return [round(frame[0, 0, 0] / 10) for frame in source.read().frames]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("pattern", ["{}.png", "img_{:05}.jpg", "Vidéo 2 frame {}.PNG", "cam1_{}_a.bmp"])
def test_images_come_in_natural_order_without_strays(tmp_path, first, pattern):
    folder = write_images(tmp_path / "clip é", [pattern.format(first + number) for number in range(12)])
    write_images(folder, ["thumbnail.jpg", "Screenshot 2024.png", "flow_x_1.jpg", "flow_x_2.jpg"])
    for stray in [".DS_Store", "._1.png", "Thumbs.db", "notes.txt"]:
        (folder / stray).write_bytes(b"\0\5\26\7")
    assert positions(FrameFolder(folder)) == list(range(12))
    assert positions(FrameFolder(folder, 9, 11)) == [9, 10]


@pytest.mark.parametrize(
    "names",
    [
        [f"{1700000000 + step / 8}" for step in range(10)],
        [f"t={step / 4:g}s_cam1" for step in range(10)],
        [f"{step / 8:.3f}" for step in range(10)],
        [f"2024.01.10_{step / 8}".replace("_0.", "_0,") for step in range(8)],
        [f"take1.{step}" for step in range(1, 13)],
    ],
)
def test_a_fraction_in_a_name_is_a_fraction_and_a_counter_is_a_counter(tmp_path, names):
    folder = write_images(tmp_path, [f"{name}.png" for name in names])
    assert positions(FrameFolder(folder)) == list(range(len(names)))


def test_a_rate_gives_the_frames_times(tmp_path):
    folder = write_images(tmp_path, [f"{number}.png" for number in range(6)])
    assert FrameFolder(folder).read().times is None
    assert FrameFolder(folder, 2, 5, fps=4).read().times.tolist() == [0.5, 0.75, 1]


def test_images_of_any_kind_become_rgb_of_one_size(tmp_path):
    upright = Image.Exif()
    upright[0x0112] = 6
    Image.new("RGB", (8, 12), (255, 0, 0)).save(tmp_path / "1.jpg", exif=upright)
    Image.new("L", (24, 16), 90).save(tmp_path / "2.png")
    Image.fromarray(np.full((8, 12), 100 * 256, np.uint16)).save(tmp_path / "3.png")
    Image.new("RGBA", (12, 8), (0, 0, 255, 255)).save(tmp_path / "4.png")
    video = FrameFolder(tmp_path).read().to_array()
    assert video.shape == (4, 8, 12, 3)
    assert np.allclose(video[:, 0, 0], [[255, 0, 0], [90] * 3, [100] * 3, [0, 0, 255]], atol=1)


def test_the_fingerprint_follows_the_images(tmp_path):
    source = FrameFolder(write_images(tmp_path, ["1.bmp", "2.bmp"]))
    seen = [source.fingerprint()]
    (tmp_path / ".DS_Store").touch()
    assert source.fingerprint() == seen[0]
    write_images(tmp_path, ["2.bmp"])
    seen.append(source.fingerprint())
    write_images(tmp_path, ["3.bmp"])
    assert len({*seen, source.fingerprint(), FrameFolder(tmp_path, 1).fingerprint()}) == 4


@pytest.mark.parametrize("name", ["2.jpg", "2.png"])
@pytest.mark.parametrize("share", [0, 0.05, 0.7])
def test_a_truncated_image_is_named(tmp_path, name, share):
    path = write_images(tmp_path, ["1.png"]) / name
    Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(DataError, match=f"{name} cannot be read as an image.*truncated"):
        positions(FrameFolder(tmp_path))


def test_unusable_folders(tmp_path, monkeypatch):
    with pytest.raises(DataError, match=r"absent cannot be read.*No such file"):
        FrameFolder(tmp_path / "absent").read()
    with pytest.raises(DataError, match="has 0 images"):
        FrameFolder(tmp_path).read()
    mixed = write_images(tmp_path / "mixed", ["depth_1.png", "depth_2.png", "rgb_1.png", "rgb_2.png"])
    with pytest.raises(DataError, match=r"several series of images: depth_1\.png, rgb_1\.png"):
        FrameFolder(mixed).read()
    source = FrameFolder(write_images(tmp_path / "long", ["1.png", "2.png", "3.png"]))
    monkeypatch.setattr(sources, "MAX_FRAMES", 2)
    with pytest.raises(DataError, match="has 3 frames; the limit for a clip is 2"):
        source.read()
    assert len(source.read_recording()) == 3
    monkeypatch.setattr(frames, "MAX_PIXELS", 50)
    with pytest.raises(DataError, match="is 12x8; the limit is 50 pixels"):
        source.read_recording().to_array()
