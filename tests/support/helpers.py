"""Small configs, and writers of the file formats that the tests need."""

import av
import numpy as np

TINY = {"dataset.train_clips": 3, "dataset.test_clips": 2, "train_dataloader.batch_size": 8}


def as_arguments(options):
    return ["--cfg-options", *(f"{key}={value}" for key, value in options.items())]


def write_video(path, frames, codec="mpeg4", rate=25):
    """Encode frames x height x width x 3 of uint8."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.bit_rate = 4_000_000
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")))
        container.mux(stream.encode())
    return path


def numbered_frames(count, height=32, width=48):
    """Frames whose grey level is 4 times their number."""
    return np.broadcast_to(
        np.arange(count, dtype=np.uint8)[:, None, None, None] * 4, (count, height, width, 3)
    )


def person(frames, rng, x=0.0, motion=0.05):
    """A tall, narrow cloud of 25 joints that jitters: frames x 25 x 3."""
    pose = rng.uniform((-0.2, -0.8, 2.9), (0.2, 0.8, 3.1), (25, 3)) + np.array([x, 0, 0])
    return (pose + rng.normal(0, motion, (frames, 25, 3))).astype(np.float32)


def write_ntu_skeleton(path, frames, newline="\n"):
    """Write a list of frames, each a list of (body id, 25 x 3)."""
    lines = [str(len(frames))]
    for bodies in frames:
        lines.append(str(len(bodies)))
        for body, pose in bodies:
            lines += [f"{body} 0 1 1 1 1 0 0.02 -0.1 2", "25"]
            lines += [
                " ".join(map(str, joint)) + " 277.4 191.8 1036.2 519.1 -0.2 0.05 0.9 -0.1 2" for joint in pose
            ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((newline.join(lines) + newline).encode())
    return path
