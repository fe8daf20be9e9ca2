"""Open a path with whichever installed reader claims it, and name clips so that a recording's files pair."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from actiontk.console import logger
from actiontk.data.clips import Video
from actiontk.data.read_options import ReadOptions
from actiontk.data.reader import Reader
from actiontk.data.sources import Source
from actiontk.errors import DataError
from actiontk.files import is_visible
from actiontk.plugins.discovery import OWN_DISTRIBUTION, Catalogue, discover
from actiontk.plugins.registries import READERS

# What data sets and estimators add to a recording's name.
_ENDINGS = r"_(?:colou?r|depth|keypoints|rgb|skeleton|alphapose_tracked_person)|DLC_.*shuffle\d.*"
_DECORATED = re.compile(rf"(?:results_)?(.+?)(?:{_ENDINGS})?", re.IGNORECASE | re.DOTALL)
_built = SimpleNamespace(catalogue=None, registered={}, readers=[])


class ClipFile(NamedTuple):
    """A clip on disk. ``name`` is shared by the files of one recording.

    ``shared`` means that ``path`` is a folder with the frames of other clips too.
    """

    path: Path
    name: str
    source: Source
    shared: bool = False

    @property
    def kind(self) -> str:
        """The kind of clip."""
        return self.source.clip_type.kind

    @property
    def place(self) -> Path:
        """What the clip is called in messages and results."""
        return self.path / self.name if self.shared else self.path


def clip_name(stem: str) -> str:
    """Return what one recording's files share: ``jump`` for ``jump_rgb`` and ``jump_skeleton``."""
    match = _DECORATED.fullmatch(stem)
    return match[1] if match else stem


def clip_suffixes() -> frozenset[str]:
    """Return the suffixes of all the installed readers."""
    return frozenset(suffix for reader in _readers(ReadOptions()) for suffix in reader.suffixes)


def open_path(path: Path, options: ReadOptions | None = None) -> list[ClipFile]:
    """Return the clip that a file is, or the clips whose frames a folder's files are.

    Nothing is read yet. The list is empty for any other file, and for a folder of whole clips or of folders.
    """
    options = options or ReadOptions()
    open_it = _open_folder if os.path.isdir(path) else _open_file
    return open_it(path, _readers(options), options)


def find_clips(
    path: Path, options: ReadOptions | None = None, problems: dict[Path, DataError] | None = None
) -> list[ClipFile]:
    """Return the clips at a path, and at any depth below it.

    A path that cannot be opened raises ``DataError``; or, if ``problems`` is given, is entered there.
    """

    def search(item: Path, above: frozenset[str]) -> list[ClipFile]:
        try:
            clips = open_path(item, options)
            if clips or not os.path.isdir(item):
                return clips
            names = sorted(entry.name for entry in _visible_entries(item))
        except DataError as error:
            if problems is None:
                raise
            problems[item] = error
            return []
        real = os.path.realpath(item)
        if real in above:  # A link has led back up.
            return []
        return [clip for name in names for clip in search(item / name, above | {real})]

    return search(path, frozenset())


def _visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if is_visible(entry.name)]
    except OSError as error:
        raise DataError(f"{folder} cannot be listed: {error.strerror}.") from error


def _open_file(path: Path, readers: Sequence[Reader], options: ReadOptions) -> list[ClipFile]:
    if options.ignore and re.match(options.ignore, path.name, re.IGNORECASE):
        return []
    suffix = path.suffix.lower()
    failures = []
    for reader in readers:
        try:
            source = reader.open(path) if suffix in reader.suffixes else None
        except Exception as error:  # That spoils the file only if no other reader claims it.
            failures.append(_failure(path, reader, error))
            continue
        if source is not None:
            return [ClipFile(path, clip_name(path.stem), options.apply(source))]
    if failures:
        raise failures[0]
    return []


def _open_folder(folder: Path, readers: Sequence[Reader], options: ReadOptions) -> list[ClipFile]:
    entries = _visible_entries(folder)
    if any(entry.is_dir() for entry in entries):
        return []
    names_by_suffix = defaultdict(list)
    for entry in entries:
        names_by_suffix[os.path.splitext(entry.name)[1].lower()].append(entry.name)
    clips: list[ClipFile] = []
    failures: list[DataError] = []
    for reader in readers:
        suffixes = [suffix for suffix in names_by_suffix if suffix in reader.suffixes]
        names = sorted(name for suffix in suffixes for name in names_by_suffix[suffix])
        try:
            sources = reader.open_frames(folder, names) if names else {}
        except Exception as error:
            failures.append(_failure(folder, reader, error))
            continue
        shared = len(sources) > 1
        for series, source in sources.items():
            name = clip_name(series if shared else folder.absolute().name)
            clips.append(ClipFile(folder, name, options.apply(source), shared))
        for suffix in suffixes if sources else ():
            del names_by_suffix[suffix]  # They are frames, so no other reader is asked about them.
    if failures and not clips:
        raise failures[0]
    rest = sorted(name for names in names_by_suffix.values() for name in names)
    whole_clips = (clip for name in rest for clip in _open_file(folder / name, readers, options))
    if any(clip.shared for clip in clips):
        return [*(clip for clip in clips if clip.shared), *whole_clips]
    if clips and all(clip.kind == Video.kind for clip in clips) and any(whole_clips):
        return []  # Images beside clips are thumbnails.
    return clips


def _failure(path: Path, reader: Reader, error: Exception) -> DataError:
    if isinstance(error, DataError):
        return error
    return DataError(f"{path} cannot be opened: {type(reader).__name__} raised {error!r}.")


def _readers(options: ReadOptions) -> list[Reader]:
    named = [READERS.build(config) for config in options.readers]
    return [*named, *_automatic_readers()]


def _automatic_readers() -> list[Reader]:
    """Return the installed readers. They are built again only if plugins have been added."""
    catalogue, registered = discover(), READERS.module_dict
    if _built.catalogue is not catalogue or _built.registered != registered:
        _built.readers = _build_readers(catalogue)
        _built.catalogue, _built.registered = catalogue, dict(registered)
    return list(_built.readers)


def _build_readers(catalogue: Catalogue) -> list[Reader]:
    """Put plugins first, so that one can claim a special kind of ``.npy`` or ``.mp4`` file."""
    built_in = {entry.name for entry in catalogue.of_kind("reader") if entry.distribution == OWN_DISTRIBUTION}
    readers = []
    for name in sorted(READERS.names(), key=lambda name: name in built_in):
        try:
            if READERS.require(name).automatic:
                readers.append(READERS.build({"type": name}))
        except Exception as error:  # A broken plugin must not stop other formats from being read.
            logger.warning(f"The files of the reader {name} cannot be opened. {error}")
    return readers
