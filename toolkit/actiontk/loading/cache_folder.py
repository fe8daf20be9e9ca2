"""Where the clip cache is, how large it is, and clearing it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

from actiontk.errors import RunError
from actiontk.files import is_partial

ENTRY_SUFFIX = ".clip"


def cache_folder() -> Path | None:
    """Return where clips are cached, or None if ``ACTIONTK_CACHE`` is ``off``."""
    setting = os.environ.get("ACTIONTK_CACHE", "")
    if setting.lower() == "off":
        return None
    root = Path(setting).expanduser() if setting else platformdirs.user_cache_path("actiontk")
    return root.absolute() / "clips"


def cache_usage(folder: Path, clear: bool = False) -> tuple[int, int]:
    """Return the number of cached clips, and the bytes that they take. ``clear`` also deletes them."""
    clips = total = 0
    try:
        for file in _own_files(folder):
            with suppress(FileNotFoundError):  # Another process was quicker.
                total += file.stat().st_size
                clips += file.name.endswith(ENTRY_SUFFIX)
                if clear:
                    os.unlink(file)
    except OSError as error:
        raise RunError(
            f"Cannot {'clear' if clear else 'read'} {error.filename}: {error.strerror}."
        ) from error
    return clips, total


def _own_files(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Yield the entries, whole or partial, and nothing else that somebody keeps there."""
    for shelf in folder.glob("[0-9a-f][0-9a-f]"):
        if shelf.is_dir() and not shelf.is_symlink():
            for file in list(os.scandir(shelf)):
                ours = re.fullmatch(rf"[0-9a-f]{{30}}\{ENTRY_SUFFIX}", file.name) or is_partial(Path(file))
                if ours and file.is_file(follow_symlinks=False):
                    yield file
