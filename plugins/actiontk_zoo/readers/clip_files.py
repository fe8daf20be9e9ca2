"""Recognise the files and folders that are clips, and name them so that those of one recording pair up."""

import functools
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

from actiontk import (
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    DataError,
    FileSource,
    FrameFolder,
    Layout,
    Source,
    VideoFile,
)
from actiontk.utils import is_visible
from actiontk_zoo.readers.old_ntu_skeleton import NTUSkeletonFile
from actiontk_zoo.readers.old_pose_json import PoseJson, PoseJsonFolder, are_frames, holds
from actiontk_zoo.readers.old_pose_npy import PoseArray
from actiontk_zoo.readers.poses import PEOPLE, PoseFile, Recording

POSE_FORMATS: Mapping[str, type[PoseFile]] = {
    ".json": PoseJson,
    ".npy": PoseArray,
    ".skeleton": NTUSkeletonFile,
}
_DECORATED = re.compile(r"(?:results_)?(.+?)(?:_(?:colou?r|depth|keypoints|rgb|skeleton))?", re.I | re.S)


def suffix(name: str) -> str:
    """Return a file name's suffix in lower case."""
    return os.path.splitext(name)[1].lower()


def clip_name(stem: str) -> str:
    """Return what one recording's files share: ``jump`` for ``jump_rgb`` and ``jump_skeleton``."""
    match = _DECORATED.fullmatch(stem)
    return match[1] if match else stem


def file_source(path: Path) -> FileSource | None:
    """Return the source that a file's suffix calls for."""
    if (ending := suffix(path.name)) in POSE_FORMATS:
        return POSE_FORMATS[ending](path)
    return VideoFile(path) if ending in VIDEO_SUFFIXES else None


def found_source(path: Path) -> FileSource | None:
    """Return the source of a file that was come across, unless it is JSON of another sort."""
    source = file_source(path)
    return None if isinstance(source, PoseJson) and holds(path) == "other" else source


def frame_sources(folder: Path) -> dict[str, FileSource]:
    """Return, by kind, the sources of a folder whose files are frames: images, or a JSON file for each.

    A folder with clips or other folders in it has none, and any image in it is a thumbnail.
    """
    try:
        items = [item for item in os.scandir(folder) if is_visible(item.name)]
    except OSError as error:
        raise DataError(f"{folder} cannot be listed: {error.strerror}.") from error
    if any(item.is_dir() for item in items):
        return {}
    others = [item.name for item in items if suffix(item.name) not in IMAGE_SUFFIXES]
    sources: dict[str, FileSource] = {"video": FrameFolder(folder)} if len(others) < len(items) else {}
    if are_frames(folder, others):
        return sources | {"skeleton": PoseJsonFolder(folder)}
    return {} if any(found_source(folder / name) for name in others) else sources


def sources_at(path: Path) -> dict[str, FileSource]:
    """Return, by kind, the sources of a file or of a folder of frames."""
    if path.is_dir():
        return frame_sources(path)
    return {source.clip_type.kind: source} if (source := file_source(path)) else {}


def open_clip(
    path: Path, layout: Layout | None, people: int = PEOPLE, coordinates: int | None = None
) -> tuple[str, Source] | None:
    """Do what ``ActionDataset.open_file`` asks, for videos, folders of frames and every skeleton format."""
    if path.is_dir():
        name, sources = path.absolute().name, frame_sources(path)
        source = sources.get("skeleton" if layout else "video") or next(iter(sources.values()), None)
    else:
        name, source = path.stem, found_source(path)
    if isinstance(source, PoseFile):
        source = type(source)(source.path, layout, people, coordinates)
    return None if source is None else (clip_name(name), source)


def whole_recording(file: PoseFile) -> Recording:
    """Parse a file of any length. The last few are remembered, since their other segments come next."""
    return _remembered(file, file.fingerprint())


@functools.lru_cache(maxsize=4)
def _remembered(file: PoseFile, fingerprint: str) -> Recording:
    return file.parsed(math.inf)
