"""Small copies of clips, for the page's players."""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from actiontk.apis.stream_data import list_splits
from actiontk.config.experiment import Experiment
from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger, progress
from actiontk.data.clips import Clip, Skeleton, Video
from actiontk.data.dataset import Splits
from actiontk.data.drawing import evenly_spaced, fit_to_square, seen_joints
from actiontk.data.opencv import cv2
from actiontk.data.sources import Source
from actiontk.data.video.frames import Frame
from actiontk.errors import ActionTKError

_FRAMES = 24
_SIDE = 176  # Pixels along a frame's longer side.
BODIES = 4
_GRID = 200  # Joints are rounded to a square of this side.

Preview = dict[str, Any]


@dataclass(frozen=True)
class Previews:
    """What was read of a run's data.

    Attributes:
        clips: By clip id, a preview for each kind of clip.
        notes: The data sets' own notes, such as "synthetic".
        sources: By stream and clip id, where those clips are.
    """

    clips: dict[str, dict[str, Preview]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    sources: dict[str, dict[str, Source]] = field(default_factory=dict)


def make_previews(experiment: Experiment, labels: Mapping[str, str]) -> Previews:
    """Read the clips that ``labels`` names by id. What cannot be read is left out, with a message.

    A stream with an extractor gives the clip that the extractor reads.
    """
    try:
        specs = {name: StreamSpec(config) for name, config in experiment.streams.items()}
        splits = list_splits(specs)
    except ActionTKError as error:
        if labels:
            logger.info(f"The report goes without clips. {error}")
        return Previews()
    by_stream = {name: _sources(splits[name], spec.kind, labels) for name, spec in specs.items()}
    sources: dict[tuple[str, str], Source] = {}
    for name, own in by_stream.items():
        for clip, source in own.items():
            sources.setdefault((clip, specs[name].kind), source)
    clips: dict[str, dict[str, Preview]] = {}
    with progress("reading clips", len(sources)) as advance:
        for (clip, kind), source in sorted(sources.items()):
            try:
                clips.setdefault(clip, {})[kind] = preview(source.read())
            except Exception as error:  # A plugin's reader may raise anything.
                logger.info(f"The report goes without the {kind} of {clip}. {error}")
            advance("")
    notes = dict.fromkeys(note for own in splits.values() for note in own.notes)
    return Previews(clips, list(notes), by_stream)


def preview(clip: Clip) -> Preview:
    """Return what the page's script needs to play a clip. It is empty for a kind that cannot be drawn."""
    if isinstance(clip, Video):
        return _film_strip(clip.frames)
    if isinstance(clip, Skeleton):
        return _poses(clip.take(evenly_spaced(len(clip), min(len(clip), _FRAMES))))
    return {}


def _sources(splits: Splits, kind: str, labels: Mapping[str, str]) -> dict[str, Source]:
    """Find clips by id. One that now has another label is not the clip that was scored."""
    return {
        record.id: record.sources[kind]
        for record in splits.records
        if labels.get(record.id) == splits.classes[record.label]
    }


def _film_strip(frames: Iterable[Frame]) -> Preview:
    """Stack evenly spaced frames into one JPEG, in one pass over a video of unknown length."""
    kept: list[Frame] = []
    stride = 1
    for index, frame in enumerate(frames):
        if index == 0:
            height, width = frame.shape[:2]
            scale = min(1, _SIDE / max(height, width))
            size = math.ceil(width * scale), math.ceil(height * scale)
        if index % stride == 0:
            kept.append(np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA)))
        if len(kept) == 8 * _FRAMES:
            kept, stride = kept[::2], stride * 2
    chosen = evenly_spaced(len(kept), min(len(kept), _FRAMES))
    strip = cv2.cvtColor(np.concatenate([kept[index] for index in chosen]), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", strip, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
    return {"frames": len(chosen), "strip": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}


def _poses(clip: Skeleton) -> Preview:
    """Fit the joints to the grid, with y pointing down. An unseen joint is None.

    An absent body has no joints, but keeps its place before the others, since colours and marks go by it.
    """
    clip = clip.rearranged(lambda values: values[:, :BODIES])
    seen = seen_joints(clip)
    points = fit_to_square(clip, _GRID).round().astype(int)
    poses = []
    for bodies, bodies_seen in zip(points.tolist(), seen, strict=True):
        pose = [_body(body, own) if own.any() else [] for body, own in zip(bodies, bodies_seen, strict=True)]
        while pose and not pose[-1]:
            pose.pop()
        poses.append(pose)
    views = 2 if points.shape[-1] == 3 else 1
    return {"frames": len(poses), "poses": poses, "bones": clip.layout.bones, "grid": _GRID, "views": views}


def _body(points: Sequence[list[int]], seen: Iterable[bool]) -> list[list[int] | None]:
    return [point if is_seen else None for point, is_seen in zip(points, seen, strict=True)]
