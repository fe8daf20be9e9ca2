"""The check of a reader."""

import shutil
import tempfile
from pathlib import Path

from actiontk.data.clip_files import open_path
from actiontk.data.read_options import ReadOptions
from actiontk.data.reader import Reader
from actiontk.data.sources import Source
from actiontk.errors import DataError
from actiontk.files import PathLike, file_digest, is_visible
from actiontk.plugins.registries import READERS
from actiontk.testing.common import (
    Component,
    check_sources_in_worker,
    config_of,
    content,
    read_checked,
    require,
)


def check_reader(reader: Component, path: PathLike) -> None:
    """Check a reader on one sound file of its format, or on one clip's folder of frames."""
    config, path = config_of(reader), Path(path)
    built = READERS.build(config)
    require(
        all(suffix.startswith(".") and suffix == suffix.lower() for suffix in built.suffixes),
        f"suffixes must be a tuple of endings in lower case, each with its dot, not {built.suffixes!r}.",
    )
    before = _snapshot(path)
    sources = _open(built, path)
    require(len(sources) == 1, f"It must find one clip in {path}, and finds {len(sources)}.")
    (source,) = sources
    try:
        hash(source)
    except TypeError as error:
        raise AssertionError(f"Its source must be a frozen dataclass of hashable values: {error}.") from error

    options = ReadOptions(readers=() if built.automatic else (config,))
    winners = [type(clip.source) for clip in open_path(path, options)]
    require(winners == [type(source)], f"Another reader claims {path} first, and gives {winners}.")

    clip = read_checked(source)
    require(content([source.read()]) == content([clip]), "Its clip varies from one reading to the next.")
    require(len(source.read_recording()) >= len(clip), "read_recording gives fewer frames than read.")
    check_sources_in_worker(sources)
    require(_snapshot(path) == before, "It wrote to the file, or beside it. Data may be read-only.")
    _check_copies(built, source, path)


def _check_copies(reader: Reader, source: Source, path: Path) -> None:
    """Open a copy in another folder, then one that is cut in half, then an empty one."""
    with tempfile.TemporaryDirectory() as folder:
        moved = _copy(path, Path(folder, "moved"))
        require(
            [copy.identity() for copy in _open(reader, moved)] == [source.identity()],
            "A copy in another folder has another identity, so it could be in both training and testing.",
        )
        for damage, share in (("cut in half", 0.5), ("empty", 0.0)):
            damaged = _copy(path, Path(folder, damage))
            for file in _files(damaged):
                data = file.read_bytes()
                file.write_bytes(data[: int(share * len(data))])
            _check_damaged(reader, source, damaged, damage)


def _check_damaged(reader: Reader, sound: Source, path: Path, damage: str) -> None:
    """A damaged file may be declined, read as far as it goes, or refused by its name."""
    try:
        for source in _open(reader, path):
            require(
                source.fingerprint() != sound.fingerprint(),
                f"A copy that is {damage} has the same fingerprint, so the cache would confuse them.",
            )
            source.read()
    except DataError as error:
        require(path.name in str(error), f"The error for a copy that is {damage} does not name the file.")
    except AssertionError:
        raise
    except Exception as error:
        raise AssertionError(f"A copy that is {damage} must raise DataError, not {error!r}.") from error


def _open(reader: Reader, path: Path) -> list[Source]:
    """Ask one reader, as ``open_path`` asks each."""
    names = [file.name for file in _files(path) if file.suffix.lower() in reader.suffixes]
    if not names:
        return []
    if path.is_dir():
        return list(reader.open_frames(path, names).values())
    source = reader.open(path)
    return [] if source is None else [source]


def _copy(path: Path, folder: Path) -> Path:
    """Copy a file or a folder of frames into a new folder, with the files of the same name beside it."""
    target = folder / path.name
    if path.is_dir():
        folder, files = target, _files(path)
    else:
        files = [file for file in _files(path.parent) if file.stem == path.stem]
    folder.mkdir(parents=True)
    for file in files:
        shutil.copyfile(file, folder / file.name)
    return target


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if file.is_file() and is_visible(file.name))


def _snapshot(path: Path) -> tuple[set[Path], list[str]]:
    """Return the entries in or beside a path, and the hashes of its own files."""
    folder = path if path.is_dir() else path.parent
    return set(folder.iterdir()), [file_digest(file) for file in _files(path)]
