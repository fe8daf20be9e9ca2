"""A picture of sample clips as the model sees them: a row of frames for each."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from actiontk.data.clips import Skeleton, Video
from actiontk.data.drawing import (
    BODY_COLOURS,
    draw_pose,
    evenly_spaced,
    fit_to_square,
    screen_axes,
    seen_joints,
)
from actiontk.data.opencv import cv2
from actiontk.data.video.frames import Frame
from actiontk.files import atomic_write
from actiontk.loading.split_data import SplitData

FRAMES, SIDE, CAPTION = 8, 128, 20  # Across the sheet; a frame's pixels; the height of a row's text.
_ROWS = {"train": 10, "test": 2}  # For each stream, and each of another class.
_PAPER = 245
_MARGIN = 6


def save_sheet(data: Mapping[str, Mapping[str, SplitData]], path: Path) -> bool:
    """Write a PNG of each stream's training clips, augmented, and test clips. Tell whether there were any."""
    rows = [
        row
        for stream, own in data.items()
        for split in _ROWS
        if split in own
        for row in _rows(own[split], stream, split)
    ]
    if rows:
        with atomic_write(path) as file:
            file.write(cv2.imencode(".png", np.concatenate(rows)[..., ::-1])[1].tobytes())
    return bool(rows)


def _rows(split_data: SplitData, stream: str, split: str) -> Iterator[Frame]:
    clips = split_data.samples.clips
    rng = np.random.default_rng(0) if split == "train" else None
    _, firsts = np.unique(split_data.samples.labels, return_index=True)
    for index in firsts[evenly_spaced(len(firsts), min(len(firsts), _ROWS[split]))].tolist():
        record, prepared = split_data.records[index], clips[index]
        clip = clips.pipeline.views(prepared, rng)[0]
        if not isinstance(clip, Video | Skeleton):  # Features cannot be drawn, but their video can.
            if Video.kind not in record.sources:
                return
            clip = record.sources[Video.kind].read()
        clip = clip.take(evenly_spaced(len(clip), FRAMES))
        if isinstance(clip, Skeleton):
            tiles = _poses(clip, prepared if isinstance(prepared, Skeleton) else clip)
        else:
            assert isinstance(clip, Video)
            tiles = [_fitted(frame) for frame in clip.frames]
        caption = np.full((CAPTION, FRAMES * SIDE, 3), 255, np.uint8)
        text = f"{stream}, {split}: {split_data.samples.metainfo['classes'][record.label]} ({record.id})"
        text = text.encode(errors="replace").decode()  # A file's name need not be valid UTF-8.
        cv2.putText(
            caption, text, (4, CAPTION - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA
        )
        yield np.concatenate([caption, np.concatenate(tiles, axis=1)])


def _blank() -> Frame:
    return np.pad(
        np.full((SIDE - 2, SIDE - 2, 3), _PAPER, np.uint8), [(1, 1), (1, 1), (0, 0)], constant_values=255
    )


def _fitted(frame: Frame) -> Frame:
    """Scale a frame into a tile. A small one keeps its pixels, so that its size shows."""
    scale = (SIDE - 2) / max(frame.shape[:2])
    height, width = (max(1, int(side * scale)) for side in frame.shape[:2])
    tile, top, left = _blank(), (SIDE - height) // 2, (SIDE - width) // 2
    method = cv2.INTER_NEAREST if scale > 1 else cv2.INTER_AREA
    tile[top : top + height, left : left + width] = cv2.resize(frame, (width, height), interpolation=method)
    return tile


def _poses(clip: Skeleton, prepared: Skeleton) -> list[Frame]:
    """Draw each frame from the front. Augmentation may turn a body over, so up is taken from before it."""
    has_same_axes = prepared.frame_shape[-1] <= clip.frame_shape[-1]
    points = _MARGIN + fit_to_square(
        clip, SIDE - 2 * _MARGIN, screen_axes(prepared if has_same_axes else clip)
    )
    seen = seen_joints(clip)
    tiles = [_blank() for _ in points]
    for frame, body in np.argwhere(seen.any(-1)):
        colour = BODY_COLOURS[body % len(BODY_COLOURS)]
        draw_pose(tiles[frame], points[frame, body], seen[frame, body], clip.layout, colour)
    return tiles
