"""The frames of a whole recording, with its kinds side by side."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from actiontk.data.ahead import ahead
from actiontk.data.clip_info import DEFAULT_FPS, frame_rate
from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.moments import nearest_frames, times_of
from actiontk.data.sources import Source
from actiontk.inference.frame_buffer import Instant
from actiontk.inference.predictor import Predictor

_SPARE_FRAMES = 2  # By which a recording's video and skeleton may differ, or by 1% if that is more.


def read_recording(predictor: Predictor, parts: Mapping[str, Source | Clip]) -> dict[str, Clip]:
    """Read every frame of each kind, as the model's training clips were read. Video is decoded later."""
    clips = {
        kind: part.read_recording() if isinstance(part, Source) else part for kind, part in parts.items()
    }
    video = clips.get(Video.kind)
    if isinstance(video, Video) and any(
        own.pipeline.keeps_stored_pixels for own in predictor.streams.values()
    ):
        clips[Video.kind] = video.as_stored()
    return clips


def instants(clips: Mapping[str, Clip]) -> Iterator[tuple[float | None, Instant]]:
    """Yield the clips' frames side by side, with the time if one of them has it.

    Video is decoded on another thread, while the caller works on earlier frames.
    """
    video, skeleton = clips.get(Video.kind), clips.get(Skeleton.kind)
    if isinstance(video, Video) and isinstance(skeleton, Skeleton) and skeleton.times is not None:
        yield from _paired_by_time(video, skeleton)
        return
    kinds = sorted(clips, key=lambda kind: kind != Video.kind)
    count = spare = 0
    for items in itertools.zip_longest(*(_frames(clips[kind]) for kind in kinds)):
        if None not in items:
            count += 1
            time = next((time for time, _ in items if time is not None), None)
            yield time, {frame.kind: frame for _, frame in items}
            continue
        spare += 1
        if spare > max(_SPARE_FRAMES, count / 100):
            raise ValueError(f"the {kinds[items.index(None)]} ends early, after {count:,} frames")
    if not count:
        raise ValueError("it has no frames")


def _paired_by_time(video: Video, skeleton: Skeleton) -> Iterator[tuple[float | None, Instant]]:
    """Give each frame of a video the nearest skeleton, which may have a rate of its own, or end sooner."""
    times = times_of(skeleton)
    period = 1 / (frame_rate(skeleton) or DEFAULT_FPS)
    for number, (time, frame) in enumerate(ahead(video.timed())):
        time = times[0] + number * period if time is None else time
        pose = skeleton.take(nearest_frames(times, np.array([time])))
        if not times[0] - period <= time <= times[-1] + period:
            pose = pose.with_joints(0 * pose.joints)
        yield float(time), {Video.kind: Video([frame]), Skeleton.kind: pose}


def _frames(clip: Clip) -> Iterator[tuple[float | None, Clip]]:
    if isinstance(clip, Video):
        for time, frame in ahead(clip.timed()):
            yield time, Video([frame])
        return
    times = clip.times
    for index in range(len(clip)):
        yield None if times is None else float(times[index]), clip.take(np.array([index]))
