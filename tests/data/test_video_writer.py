"""Writing MP4 files, with ffmpeg as the player."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from actiontk import DataError, RunError
from actiontk.data.video.writer import write_video
from tests.support.video import needs_ffmpeg, shown


@needs_ffmpeg
@pytest.mark.parametrize(("height", "width"), [(48, 64), (37, 51), (1, 1)])
@pytest.mark.parametrize("times", [[0], [0, 1 / 30, 2 / 30, 4, 4.1], [0.5, 0.54, 0.54, 0.58]])
def test_a_player_shows_the_frames_at_their_times(height, width, times):
    colours = np.random.default_rng(0).integers(256, size=(len(times), 1, 1, 3), dtype=np.uint8)
    path = Path("http:out é.mp4").absolute()
    write_video(Path(path.name), zip(times, np.tile(colours, (1, height, width, 1)), strict=True))
    command = ["ffprobe", "-v", "error", "-show_streams", "-show_frames", "-of", "json", path]
    found = json.loads(subprocess.check_output(command))
    (stream,) = found["streams"]
    assert (stream["codec_name"], stream["pix_fmt"]) == ("h264", "yuv420p")
    assert (stream["height"], stream["width"]) == (height + height % 2, width + width % 2)
    assert [float(frame["pts_time"]) for frame in found["frames"]] == pytest.approx(times, abs=1e-3)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    assert np.abs(shown(path).astype(int) - colours).mean() < 4


def test_frames_are_written_as_they_come_and_a_failure_leaves_the_old_file():
    def frames():
        rng = np.random.default_rng(0)
        for number in range(200):
            yield number / 25, rng.integers(256, size=(96, 96, 3), dtype=np.uint8)
        assert next(Path().glob(".*.partial")).stat().st_size > 100_000
        raise DataError("damaged")

    Path("out.mp4").write_text("old")
    with pytest.raises(DataError, match="damaged"):
        write_video(Path("out.mp4"), frames())
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_what_cannot_be_written_is_refused():
    small, large = np.zeros((2, 2, 3), np.uint8), np.zeros((4, 4, 3), np.uint8)
    with pytest.raises(ValueError, match="at least one frame"):
        write_video(Path("out.mp4"), [])
    with pytest.raises(ValueError, match="follows frames of"):
        write_video(Path("out.mp4"), [(0, small), (1, large)])
    assert not list(Path().iterdir())
    Path("file").touch()
    with pytest.raises(RunError, match=r"Cannot write file/out\.mp4"):
        write_video(Path("file/out.mp4"), [(0, small)])
