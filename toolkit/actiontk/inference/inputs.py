"""From the files and folders that a user names to recordings: a source for each kind of clip."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from actiontk.data.clip_files import ClipFile, clip_suffixes, find_clips
from actiontk.data.clips import Video
from actiontk.data.read_options import ReadOptions
from actiontk.data.sources import Source
from actiontk.data.video.sources import VideoFile
from actiontk.errors import DataError, some


@dataclass(frozen=True)
class Recording:
    """The files that get one prediction, or else the reason why they cannot."""

    paths: Sequence[Path]
    sources: Sequence[Source] = ()
    problem: str = ""


class Finder:
    """Recognises the files that a model reads.

    Args:
        options: For each kind of clip that the model reads, how its files are read.
        stream_names: For each kind, a stream that needs only that kind, to suggest in messages.
    """

    def __init__(self, options: Mapping[str, ReadOptions], stream_names: Mapping[str, str]) -> None:
        self._options = options
        self._stream_names = stream_names

    def open(self, path: Path) -> ClipFile:
        """Recognise a path that was named on its own as one clip."""
        first, *others = self._clips_at(path, None)
        if others:
            raise DataError(f"{path} holds {len(others) + 1} clips, and one is needed.")
        return first

    def recordings(self, paths: Sequence[Path]) -> list[Recording]:
        """Search folders, and pair the files of each recording. The result is in the order of ``paths``."""
        found: dict[tuple[Path, str], ClipFile | Recording] = {}
        for path in paths:
            problems: dict[Path, DataError] = {}
            try:
                found |= {(clip.place, clip.kind): clip for clip in self._clips_at(path, problems)}
            except DataError as error:
                problems[path] = error
            for spoilt, problem in problems.items():
                found[spoilt, ""] = Recording([spoilt], problem=str(problem))
        clips = [item for item in found.values() if isinstance(item, ClipFile)]
        if len(self._options) == 1:
            groups = [[clip] for clip in clips]
        elif [clip.path for clip in clips] == list(paths) and self._is_complete(clips):
            groups = [clips]  # One file of each kind is a pair, whatever their names.
        else:
            groups = list(self._paired(clips))
        recordings = [self._recording(group) for group in groups]
        recordings += [item for item in found.values() if isinstance(item, Recording)]
        order = {path: position for position, (path, _) in enumerate(found)}
        return sorted(recordings, key=lambda recording: order[recording.paths[0]])

    def _clips_at(self, path: Path, problems: dict[Path, DataError] | None) -> list[ClipFile]:
        """Search a path for each kind, with that kind's options."""
        try:
            path.stat()
        except OSError as error:
            raise DataError(f"{path} cannot be read: {error.strerror}.") from error
        searches = {options: find_clips(path, options, problems) for options in set(self._options.values())}
        usable = [
            clip for kind, options in self._options.items() for clip in searches[options] if clip.kind == kind
        ]
        if usable or problems:
            return sorted(usable, key=lambda clip: clip.place)
        kinds = " and ".join(self._options)
        others = [clip for clips in searches.values() for clip in clips]
        if others:
            raise DataError(f"{path} has only {others[0].kind}, and this model reads {kinds}.")
        if path.is_file() and Video.kind in self._options and path.suffix.lower() not in clip_suffixes():
            return [
                ClipFile(path, path.stem, VideoFile(path))
            ]  # The decoder knows more formats than suffixes.
        what = "has no clip" if path.is_dir() else "is not a kind of file"
        raise DataError(f"{path} {what} that this {kinds} model reads.")

    def _paired(self, clips: Sequence[ClipFile], depth: int = 0) -> Iterator[list[ClipFile]]:
        """Group files by name. Where names repeat, as in a folder for each class, the folders decide."""
        groups = defaultdict(list)
        for clip in clips:
            groups[clip.name, clip.place.absolute().parts[-1 - depth : -1]].append(clip)
        for group in groups.values():
            repeats = len({clip.kind for clip in group}) < len(group)
            if repeats and any(depth < len(clip.place.absolute().parts) for clip in group):
                yield from self._paired(group, depth + 1)
            else:
                yield group

    def _is_complete(self, clips: Sequence[ClipFile]) -> bool:
        return sorted(clip.kind for clip in clips) == sorted(self._options)

    def _recording(self, clips: Sequence[ClipFile]) -> Recording:
        paths = [clip.place for clip in clips]
        if self._is_complete(clips):
            return Recording(paths, [clip.source for clip in clips])
        missing = [kind for kind in self._options if all(clip.kind != kind for clip in clips)]
        if missing:
            fix = f"Give that too, or pass --stream {self._stream_names[clips[0].kind]}."
            return Recording(paths, problem=f"{paths[0]} has no {missing[0]} of the same name. {fix}")
        return Recording(paths, problem=f"{some(paths)} have the same name, so they cannot be paired.")
