"""The start of a file, from which a reader tells its format."""

from pathlib import Path

START_BYTES = 2**16


def file_start(path: Path) -> bytes:
    """Return a file's first bytes; none if it is not a file that can be read."""
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            return b""
        with path.open("rb") as file:
            return file.read(START_BYTES)
    except OSError:
        return b""
