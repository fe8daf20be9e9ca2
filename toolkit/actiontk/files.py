"""Files: which ones count, their order, and writing so that a crash never leaves half of one."""

import hashlib
import itertools
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from actiontk.errors import RunError

PathLike = str | os.PathLike[str]


def is_visible(name: str) -> bool:
    """Tell a user's file or folder from those that systems leave beside it."""
    return not name.startswith((".", "__MACOSX", "@eaDir")) and name.lower() not in (
        "thumbs.db",
        "desktop.ini",
    )


def natural_key(name: str) -> list[str | int]:
    """Return a key by which ``2.jpg`` sorts before ``10.jpg``."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.lower())]


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file's content."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def is_partial(path: Path) -> bool:
    """Tell whether a file is one that ``atomic_write`` has not finished."""
    return bool(re.fullmatch(r"\.[0-9a-f]{32}\.partial", path.name))


def require_new(path: Path) -> None:
    """Refuse to overwrite a file."""
    if os.path.lexists(path):
        raise RunError(f"{path} exists. Choose another name, or remove it.")


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Reserve ``path`` to be written; or ``NAME-2`` and so on, if a file has appeared there."""
    for number in itertools.count(1):
        free = path if number == 1 else path.with_stem(f"{path.stem}-{number}")
        try:
            free.parent.mkdir(parents=True, exist_ok=True)
            free.touch(exist_ok=False)
            break
        except OSError as error:
            if not os.path.lexists(free):
                raise RunError(f"Cannot write {free}: {error.strerror}.") from error
    try:
        yield free
    except BaseException:
        free.unlink(missing_ok=True)
        raise


@contextmanager
def atomic_write(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces ``path`` once it is complete.

    ``durable`` also waits for the disk, so that the file survives a power cut.
    """
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically. A byte of a file's name that is not UTF-8 is written as an escape."""
    with atomic_write(path) as file:
        file.write(text.encode(errors="backslashreplace"))
