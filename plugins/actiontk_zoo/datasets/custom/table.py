"""The form that every list and annotation file takes once it is parsed, and the limits on such files."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from actiontk import DataError

MAX_ROWS = 1_000_000
MAX_CELLS = 20_000_000
MAX_LINE = 100_000  # Characters.
MAX_BYTES = 100 * 10**6
Row = tuple[str, dict[str, str]]  # Its place, for messages, and its cells by header.


@dataclass(frozen=True)
class Table:
    """Rows of text under a header.

    Attributes:
        columns: The headers whose meaning the format fixes, in the form of ``dataset.columns``.
        titles: The lines above the header.
        own_label: Whether ``dataset.columns.label`` has chosen a tier or the like, and so names no header.
        labels_in_folders: Whether the rows are bare paths, which only their folders can label.
    """

    path: Path
    header: Sequence[str]
    rows: Sequence[Row]
    columns: Mapping[str, str | None] = field(default_factory=dict)
    titles: Sequence[str] = ()
    own_label: bool = False
    labels_in_folders: bool = False


def check_size(path: Path) -> None:
    """Refuse a file that is past the limit, before it is read."""
    if os.path.isfile(path) and path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is too large. The limit for a list is {MAX_BYTES // 10**6} MB.")


def check_rows(path: Path, count: int, columns: int = 1) -> None:
    """Refuse a list with too many rows or cells."""
    if count > MAX_ROWS:
        raise DataError(f"{path} has {count:,} rows. The limit for a list is {MAX_ROWS:,}.")
    if count * columns > MAX_CELLS:
        raise DataError(f"{path} has {count * columns:,} cells. The limit for a list is {MAX_CELLS:,}.")


def parse_json(path: Path, text: str) -> Any:
    """Parse the text of a JSON file, or say where it is malformed."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}.") from error
