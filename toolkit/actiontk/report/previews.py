"""Small copies of clips, for the page's players."""

import base64
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from actiontk.apis.stream_data import list_splits
from actiontk.config.experiment import Experiment
from actiontk.config.stream_spec import StreamSpec
from actiontk.console import logger, progress
from actiontk.data.clips import Clip, Indices, Skeleton, Video
from actiontk.data.dataset import Splits
from actiontk.data.drawing import fit_to_square, seen_joints
from actiontk.data.opencv import cv2
from actiontk.data.sources import Source
from actiontk.data.video.frames import Frame
from actiontk.errors import ActionTKError
from actiontk.report.findings import Mistake
from actiontk.report.privacy import mentions_folder

_FRAMES = 24
_SIDE = 176  # Pixels along a frame's longer side.
_BODIES = 4
_GRID = 200  # Joints are rounded to a square of this side.

Preview = dict[str, Any]


@dataclass(frozen=True)
class Previews:
    """By clip id, a preview for each kind of clip; and the data sets' own notes, such as "synthetic"."""

    clips: dict[str, dict[str, Preview]] = field(default_factory=dict)
    notes: Sequence[str] = ()


def make_previews(experiment: Experiment, mistakes: Sequence[Mistake]) -> Previews:
    """Read the mistaken clips from the data set. What cannot be read is left out, with a message."""
    try:
        specs = {name: StreamSpec(config) for name, config in experiment.streams.items()}
        splits = list_splits(specs)
    except ActionTKError as error:
        logger.info(f"The report goes without clips. {error}")
        return Previews()
    sources: dict[tuple[str, str], Source] = {}
    for name, spec in specs.items():
        sources = _sources(splits[name], spec.kind, mistakes) | sources
    clips: dict[str, dict[str, Preview]] = {}
    with progress("reading clips", len(sources)) as advance:
        for (clip, kind), source in sorted(sources.items()):
            try:
                clips.setdefault(clip, {})[kind] = preview(source.read())
            except Exception as error:  # A plugin's reader may raise anything.
                logger.info(f"The report goes without the {kind} of {clip}. {error}")
            advance("")
    notes = dict.fromkeys(note for own in splits.values() for note in own.notes if not mentions_folder(note))
    return Previews(clips, list(notes))


def preview(clip: Clip) -> Preview:
    """Return what the page's script needs to play a clip. It is empty for a kind that cannot be drawn."""
    if isinstance(clip, Video):
        return _film_strip(clip.frames)
    if isinstance(clip, Skeleton):
        return _poses(clip.take(_spread(len(clip))))
    return {}


def _sources(splits: Splits, kind: str, mistakes: Sequence[Mistake]) -> dict[tuple[str, str], Source]:
    """Find clips by id. One that now has another label is not the clip that was scored."""
    truth = {mistake.id: mistake.truth for mistake in mistakes}
    return {
        (record.id, kind): record.sources[kind]
        for record in (*splits.train, *splits.val, *splits.test)
        if truth.get(record.id) == splits.classes[record.label]
    }


def _spread(length: int) -> Indices:
    return np.linspace(0, length - 1, min(length, _FRAMES)).round().astype(np.intp)


def _film_strip(frames: Iterable[Frame]) -> Preview:
    """Stack evenly spaced frames into one JPEG, in one pass over a video of unknown length."""
    kept: list[Frame] = []
    stride = 1
    for index, frame in enumerate(frames):
        if index == 0:
            size = [math.ceil(side * min(1, _SIDE / max(frame.shape[:2]))) for side in frame.shape[1::-1]]
        if index % stride == 0:
            kept.append(np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA)))
        if len(kept) == 8 * _FRAMES:
            kept, stride = kept[::2], stride * 2
    chosen = _spread(len(kept))
    strip = cv2.cvtColor(np.concatenate([kept[index] for index in chosen]), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", strip, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
    return {"frames": len(chosen), "strip": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}


def _poses(clip: Skeleton) -> Preview:
    """Fit the joints to the grid, with y pointing down. An unseen joint is None."""
    clip = clip.rearranged(lambda values: values[:, :_BODIES])
    seen = seen_joints(clip)
    points = fit_to_square(clip, _GRID).round().astype(int)
    poses = [
        [
            [point.tolist() if known else None for point, known in zip(body, body_seen, strict=True)]
            for body, body_seen in zip(frame, frame_seen, strict=True)
            if body_seen.any()
        ]
        for frame, frame_seen in zip(points, seen, strict=True)
    ]
    views = 2 if points.shape[-1] == 3 else 1
    return {"frames": len(poses), "poses": poses, "bones": clip.layout.bones, "grid": _GRID, "views": views}
