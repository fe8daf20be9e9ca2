"""Each command in a process of its own, where other tests' imports cannot hide a missing one."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.helpers import TINY, as_arguments, numbered_frames, write_video


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("compose --dataset StickFigures --backbone DenseNet3D --head SPPHead -o out.py", "out.py"),
        (" ".join(["check sv_gcn_demo", *as_arguments(TINY)]), "raise arms"),
        ("test run", "fused"),
        ("fuse run --fusion Product", "Product"),
        ("predict run clip.mp4 --stream video", "clip.mp4"),
        ("report run -o out.html", "out.html"),
        ("benchmark densenet3d_spp_demo --seconds 0 --batch-size 2", "GFLOPs"),
    ],
    ids=lambda text: text.split()[0],
)
def test_a_command_needs_no_earlier_one(tiny_run, command, says):
    Path("run").symlink_to(tiny_run)
    write_video(Path("clip.mp4"), numbered_frames(8, 48, 48))
    done = subprocess.run(
        [sys.executable, "-m", "actiontk", *command.split()], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert says in done.stdout + done.stderr
