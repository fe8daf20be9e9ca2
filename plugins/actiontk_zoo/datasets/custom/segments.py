"""Cut a segment from a recording's files, and give times to the files that have none."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from actiontk import (
    DataError,
    FrameFolder,
    PoseFile,
    PoseSegment,
    Source,
    VideoFile,
    VideoSegment,
    frame_times,
    video_duration,
)
from actiontk.utils import some
from actiontk_zoo.datasets.custom.entries import Entry, Remarks, Span

Files = Mapping[str, Source]
_SPARE_FRAMES = 2  # Tools disagree by a frame or two about where a video ends.
_COMPARED_PAIRS = 500  # Of more, a sample is compared. Reading refuses any other that differs.


def cut(files: Files, span: Span, fps: float | None) -> tuple[dict[str, Source], Span]:
    """Return a segment's sources, and its span, in seconds if the frame rate is known.

    Raises:
        ValueError: The segment is not within the files, or they have no times.
    """
    video = _video(files)
    seconds = _in_seconds(span, video, fps)
    sources: dict[str, Source] = {}
    for kind, file in files.items():
        if isinstance(file, VideoFile) and not span.in_frames:
            sources[kind] = VideoSegment(file.path, span.start, None if span.end == math.inf else span.end)
        elif isinstance(file, VideoFile):
            sources[kind] = VideoFile(file.path, *_positions(span, 1))
        elif isinstance(file, PoseFile):
            sources[kind] = PoseSegment(
                file, seconds.start, seconds.end, "frames" if seconds.in_frames else fps or video
            )
        elif isinstance(file, FrameFolder) and (fps or span.in_frames):
            rate = fps if fps and not span.in_frames else 1
            sources[kind] = FrameFolder(file.path, *_positions(span, rate), fps)
        elif isinstance(file, FrameFolder):
            raise ValueError(f"{file.path.name} has no frame rate, so start and end need dataset.fps")
        else:
            raise ValueError(f"{file} cannot be cut into segments")
    return sources, seconds


def with_times(entries: Sequence[Entry], fps: float | None, remarks: Remarks) -> list[Entry]:
    """Give whole skeleton files and frame folders the times of ``fps``, or else of their clip's video."""
    pairs = [
        entry.sources for entry in entries if not entry.recording and not fps and _is_pair(entry.sources)
    ]
    step = len(pairs) // _COMPARED_PAIRS + 1
    unequal = list(filter(None, map(_unequal_lengths, pairs[::step])))
    if unequal:
        remarks.notes.append(
            f"Skeletons do not take their videos' times, since the lengths differ: {some(unequal)}."
            " If the skeletons have a frame rate of their own, set dataset.fps."
        )
    timed = []
    for entry in entries:
        if entry.recording:
            timed.append(replace(entry, recording=_timed(entry.recording, fps, _video(entry.recording))))
        else:
            video = None if unequal else _video(entry.sources)
            timed.append(replace(entry, sources=_timed(entry.sources, fps, video)) if fps or video else entry)
    return timed


def _timed(files: Files, fps: float | None, video: Path | None) -> dict[str, Source]:
    timed = dict(files)
    for kind, file in files.items():
        if isinstance(file, PoseFile) and (fps or video):
            timed[kind] = PoseSegment(file, 0, math.inf, fps or video)
        elif isinstance(file, FrameFolder):
            timed[kind] = replace(file, fps=fps)
    return timed


def _video(files: Files) -> Path | None:
    video = files.get("video")
    return video.path if isinstance(video, VideoFile) else None


def _is_pair(files: Files) -> bool:
    return isinstance(files.get("skeleton"), PoseFile) and isinstance(
        files.get("video"), VideoFile | FrameFolder
    )


def _positions(span: Span, rate: float) -> tuple[int, int | None]:
    """Return the first frame of a span, and the frame after its last."""
    stop = None if span.end == math.inf else math.ceil(round(span.end * rate, 3))
    return math.ceil(round(span.start * rate, 3)), stop


def _in_seconds(span: Span, video: Path | None, fps: float | None) -> Span:
    """Turn frames into seconds, if there is a video or a frame rate. Refuse frames that the video lacks."""
    if not span.in_frames:
        return span
    if video is None:
        return Span(span.start / fps, span.end / fps) if fps else span
    times = frame_times(video)
    if span.start >= len(times) or len(times) + _SPARE_FRAMES < span.end < math.inf:
        raise ValueError(f"it goes past the end of {video.name}, which has {len(times):,} frames")
    end = times[int(span.end)] if span.end < len(times) else video_duration(video)
    return Span(float(times[int(span.start)]), float(end))


def _unequal_lengths(files: Files) -> str | None:
    video, skeleton = files["video"], files["skeleton"]
    try:
        frames, poses = (_frame_count(file, file.fingerprint()) for file in (video, skeleton))
    except (DataError, OSError):
        return None  # It is reported with the other files that cannot be read.
    # Some estimators write nothing for the last frames if nobody is in them.
    if 0.9 * frames - _SPARE_FRAMES <= poses <= frames + _SPARE_FRAMES:
        return None
    return f"{video} has {frames:,} frames and {skeleton} has {poses:,}"


@functools.lru_cache(maxsize=2 * _COMPARED_PAIRS)  # A run lists its clips more than once.
def _frame_count(file: Source, fingerprint: str) -> int:
    if isinstance(file, PoseFile):
        return file.frame_count()
    if isinstance(file, VideoFile):
        return len(frame_times(file.path))
    return len(file.read_recording())
