"""Synthetic inputs for the comparison, in NTU's formats and in the peer's."""

import pickle
import shutil
from pathlib import Path

import av
import numpy as np

from actiontk.data.opencv import cv2

SKELETON_CLIPS, VIDEO_CLIPS = 64, 8
VIDEO_SIZES = {"1080p": (1080, 1920), "256p": (256, 454)}
_VIDEO_FRAMES = 85  # About the mean of NTU 60.


def write_inputs(folder: Path) -> None:
    """Write the folder ``skeletons``, or videos of the size that names it. Camera 1 is the test split."""
    rng = np.random.default_rng(0)
    if folder.name == "skeletons":
        _write_skeletons(folder, rng)
        return
    folder.mkdir()
    first = _write_video(folder / f"{_name(0, camera=1)}_rgb.avi", VIDEO_SIZES[folder.name], rng)
    lines = []
    for index in range(VIDEO_CLIPS):
        name = f"{_name(index)}_rgb.avi"
        shutil.copy(first, folder / name)
        lines.append(f"{name} {index}\n")
    (folder / "list.txt").write_text("".join(lines))
    (folder / "list.txt.short").write_text("".join(lines[:2]))


def _name(index: int, camera: int = 2) -> str:
    return f"S001C{camera:03}P{index // 60 + 1:03}R001A{index % 60 + 1:03}"


def _write_skeletons(folder: Path, rng: np.random.Generator) -> None:
    folder.mkdir()
    annotations = []
    for index in range(SKELETON_CLIPS):
        people = 2 if index % 16 < 3 else 1  # NTU 60 has two people in 11 classes.
        frames = 100 if index == 0 else int(rng.integers(50, 121))  # At 100, sampling keeps every frame.
        pose = rng.uniform((-0.2, -0.8, 2.9), (0.2, 0.8, 3.1), (people, 1, 25, 3))
        joints = (pose + rng.normal(0, 0.03, (people, frames, 25, 3))).astype(np.float32)
        lines = [str(frames)]
        for bodies in joints.swapaxes(0, 1):
            lines.append(str(people))
            for body, positions in enumerate(bodies):
                lines += [f"7205759403793110{body} 0 1 1 1 1 0 0.02764709 0.05745083 2", "25"]
                rest = "277.419 191.8218 1036.233 519.1677 -0.2059419 0.05349901 0.9692109 -0.1239193 2"
                lines += [f"{x:.7g} {y:.7g} {z:.7g} {rest}" for x, y, z in positions]
        (folder / f"{_name(index)}.skeleton").write_text("\r\n".join(lines) + "\r\n")
        annotations.append(
            dict(frame_dir=_name(index), label=index % 60, keypoint=joints, total_frames=frames)
        )
    shutil.copy(folder / f"{_name(0)}.skeleton", folder / f"{_name(0, camera=1)}.skeleton")
    for suffix, part in [("", annotations), (".short.pkl", annotations[:8])]:
        content = {"split": {"xsub_train": [item["frame_dir"] for item in part]}, "annotations": part}
        (folder / f"annotations.pkl{suffix}").write_bytes(pickle.dumps(content))


def _write_video(path: Path, size: tuple[int, int], rng: np.random.Generator) -> Path:
    """Encode a textured room with sensor noise, across which a patch moves, as H.264."""
    height, width = size
    textures = [
        cv2.resize(rng.random((n * 9, n * 16, 3), np.float32), (width, height)) / n for n in (1, 4, 16)
    ]
    room = (np.sum(textures, axis=0) * 180).astype(np.uint8)
    noise = rng.integers(0, 5, (height + _VIDEO_FRAMES, width, 1), dtype=np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=30, options={"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.height, stream.codec_context.width = size
        for index in range(_VIDEO_FRAMES):
            frame = room + noise[index : index + height]
            left = index * width // 200
            frame[height // 4 :, left : left + width // 6] = room[: -(height // 4), : width // 6, ::-1]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return path
