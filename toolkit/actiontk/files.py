"""Writing files so that a crash never leaves half of one."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from actiontk.errors import RunError

PathLike = str | os.PathLike[str]


def is_partial(path: Path) -> bool:
    """Tell whether a file is one that ``atomic_write`` has not finished."""
    return bool(re.fullmatch(r"\.[0-9a-f]{32}\.partial", path.name))


def require_new(path: Path) -> None:
    """Refuse to overwrite a file."""
    if os.path.lexists(path):
        raise RunError(f"{path} exists. Choose another name, or remove it.")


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
    """Write UTF-8 text atomically."""
    with atomic_write(path) as file:
        file.write(text.encode())
