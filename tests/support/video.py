"""The ffmpeg command, as the maker of awkward files and as the reference for what they show."""

import re
import shutil
import struct
import subprocess

import numpy as np
import pytest

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg command")


def ffmpeg(*args):
    command = ["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, args)]
    return subprocess.run(command, capture_output=True, check=True).stdout


def make(path, options="", size="64x48", seconds=0.8):
    """Encode ffmpeg's moving test picture, at 25 frames a second."""
    source = f"testsrc=size={size}:rate=25:duration={seconds}"
    ffmpeg("-f", "lavfi", "-i", source, *options.split(), "-threads", 1, path)
    return path


def shown(path):
    """Return the frames that ffmpeg shows: frames x height x width x 3."""
    data = ffmpeg(
        "-i", path, "-fps_mode", "passthrough", "-pix_fmt", "rgb24", "-f", "image2pipe", "-c:v", "ppm", "-"
    )
    header = re.match(rb"P6\n(\d+) (\d+)\n255\n", data)
    width, height = int(header[1]), int(header[2])
    images = np.frombuffer(data, np.uint8).reshape(-1, header.end() + height * width * 3)
    return images[:, header.end() :].reshape(-1, height, width, 3)


def set_matrix(path, a, b, c, d):
    """Rewrite the display matrix of an MP4 file's track."""
    data = bytearray(path.read_bytes())
    values = [round(value * 2**16) for value in (a, b, 0, c, d, 0, 0, 0)]
    struct.pack_into(">9i", data, data.rindex(b"tkhd") + 44, *values, 2**30)
    path.write_bytes(data)


def differences(ours, theirs):
    """Return each frame's mean absolute difference, in grey levels."""
    assert np.shape(ours) == np.shape(theirs)
    return np.abs(np.asarray(ours, np.int16) - theirs).mean(axis=(1, 2, 3))
