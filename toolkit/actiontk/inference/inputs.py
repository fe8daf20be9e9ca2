"""From the files and folders that a user names to recordings: a source for each kind of clip."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from actiontk.data.clips import Video
from actiontk.data.sources import Source
from actiontk.data.video.sources import IMAGE_SUFFIXES, VIDEO_SUFFIXES, FrameFolder, VideoFile
from actiontk.errors import DataError, some
from actiontk.files import is_visible
from actiontk.inference.stream import Stream


class ClipFile(NamedTuple):
    """A file or folder that is one clip. ``name`` is shared by the files of one recording."""

    path: Path
    name: str
    source: Source

    @property
    def kind(self) -> str:
        """The kind of clip."""
        return self.source.clip_type.kind


@dataclass(frozen=True)
class Recording:
    """The files that get one prediction, or else the reason why they cannot."""

    paths: Sequence[Path]
    sources: Sequence[Source] = ()
    problem: str = ""


class Finder:
    """Recognises the files that a model reads. ``streams`` has a stream for each kind of clip."""

    def __init__(self, streams: Mapping[str, Stream]) -> None:
        self._streams = streams

    def open(self, path: Path) -> ClipFile:
        """Recognise a path that was named on its own as one clip."""
        first, *others = self._clips_at(path)
        if others:
            raise DataError(f"{path} holds {len(others) + 1} clips, and one is needed.")
        return first

    def recordings(self, paths: Sequence[Path]) -> list[Recording]:
        """Search folders, and pair the files of each recording. The result is in the order of ``paths``."""
        found: dict[tuple[Path, str], ClipFile | Recording] = {}
        for path in paths:
            try:
                found |= {(clip.path, clip.kind): clip for clip in self._clips_at(path)}
            except DataError as error:
                found[path, ""] = Recording([path], problem=str(error))
        clips = [item for item in found.values() if isinstance(item, ClipFile)]
        if len(self._streams) == 1:
            groups = [[clip] for clip in clips]
        elif [clip.path for clip in clips] == list(paths) and self._is_complete(clips):
            groups = [clips]  # One file of each kind is a pair, whatever their names.
        else:
            groups = list(self._paired(clips))
        recordings = [self._recording(group) for group in groups]
        recordings += [item for item in found.values() if isinstance(item, Recording)]
        order = {path: position for position, (path, _) in enumerate(found)}
        return sorted(recordings, key=lambda recording: order[recording.paths[0]])

    def _clips_at(self, path: Path) -> list[ClipFile]:
        try:
            path.stat()
            clips = self._walk(path, frozenset())
        except OSError as error:
            raise DataError(f"{error.filename} cannot be read: {error.strerror}.") from error
        if usable := [clip for clip in clips if clip.kind in self._streams]:
            return usable
        kinds = " and ".join(self._streams)
        if clips:
            raise DataError(f"{path} has only {clips[0].kind}, and this model reads {kinds}.")
        if path.is_file() and Video.kind in self._streams and path.suffix.lower() not in VIDEO_SUFFIXES:
            # The decoder knows more formats than suffixes.
            return [ClipFile(path, path.stem, VideoFile(path))]
        what = "has no clip" if path.is_dir() else "is not a kind of file"
        problem = next(filter(None, (stream.dataset_problem for stream in self._streams.values())), "")
        raise DataError(f"{path} {what} that this {kinds} model reads. {problem}".strip())

    def _walk(self, path: Path, above: frozenset[Path]) -> list[ClipFile]:
        if (real := Path(os.path.realpath(path))) in above:  # A link has led back up.
            return []
        own = self._opened(path)
        if not path.is_dir():
            return own
        items = sorted(item for item in path.iterdir() if is_visible(item.name))
        # The files of a folder that is one clip are its frames. But images beside clips are thumbnails.
        searched = filter(Path.is_dir, items) if own else items
        if inside := [clip for item in searched for clip in self._walk(item, above | {real})]:
            return inside
        has_images = any(item.suffix.lower() in IMAGE_SUFFIXES for item in items)
        return own or [ClipFile(path, real.name, FrameFolder(path))] * has_images

    def _opened(self, path: Path) -> list[ClipFile]:
        """Ask every stream. The one that reads a kind knows best, since it has the layout."""
        by_kind: dict[str, ClipFile] = {}
        for kind, stream in self._streams.items():
            if opened := stream.open_file(path):
                clip = ClipFile(path, *opened)
                by_kind[clip.kind] = clip if clip.kind == kind else by_kind.get(clip.kind, clip)
        return list(by_kind.values())

    def _paired(self, clips: Sequence[ClipFile], depth: int = 0) -> Iterator[list[ClipFile]]:
        """Group files by name. Where names repeat, as in a folder for each class, the folders decide."""
        groups = defaultdict(list)
        for clip in clips:
            groups[clip.name, clip.path.absolute().parts[-1 - depth : -1]].append(clip)
        for group in groups.values():
            repeats = len({clip.kind for clip in group}) < len(group)
            if repeats and any(depth < len(clip.path.absolute().parts) for clip in group):
                yield from self._paired(group, depth + 1)
            else:
                yield group

    def _is_complete(self, clips: Sequence[ClipFile]) -> bool:
        return sorted(clip.kind for clip in clips) == sorted(self._streams)

    def _recording(self, clips: Sequence[ClipFile]) -> Recording:
        paths = [clip.path for clip in clips]
        if self._is_complete(clips):
            return Recording(paths, [clip.source for clip in clips])
        if missing := [kind for kind in self._streams if all(clip.kind != kind for clip in clips)]:
            cure = f"Give that too, or pass --stream {self._streams[clips[0].kind].meta.stream}."
            return Recording(paths, problem=f"{paths[0]} has no {missing[0]} of the same name. {cure}")
        return Recording(paths, problem=f"{some(paths)} have the same name, so they cannot be paired.")
