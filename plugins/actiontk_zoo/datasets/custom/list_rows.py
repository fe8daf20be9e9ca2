"""The rows of a list of clips: a table with a header, or MMAction2's lines without one."""

import csv
import io
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from actiontk import DataError, some
from actiontk_zoo.datasets.common import read_text
from actiontk_zoo.datasets.custom.entries import Remarks
from actiontk_zoo.readers.clip_files import file_source

Row = tuple[str, dict[str, str]]  # Its place, and its cells by column.
CLIP_COLUMNS = ("video", "skeleton", "path")
# The headers that each column may have, the likeliest first.
_HEADERS = {
    "video": "video videopath videofile videoname",
    "skeleton": "skeleton skeletonpath skeletonfile keypoints",
    "path": "path filepath file filename clip",
    "label": "label class action category classname",
    "split": "split subset set",
    "group": "group person subject",
    "start": "start starttime starts startsec startseconds timestart",
    "end": "end endtime ends endsec endseconds timeend stop",
}
_TITLE_ROWS = 50
_SEPARATOR = re.compile(r"[\s,;|]+")
_NUMBERS = re.compile(r"-?\d+(?:[\s,;|]+-?\d+)+")
_PATH_AND_NUMBER = re.compile(r"\S+[/\\]\S+[\s,;|]+-?\d+")


def read_rows(path: Path, folder: Path, remarks: Remarks) -> Iterator[Row]:
    """Yield the rows that are not blank. ``folder`` is what the paths in them are relative to."""
    text = read_text(path)
    try:
        for delimiter in ",;\t| ":
            rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for header in itertools.islice(filter(any, rows), _TITLE_ROWS):
                columns = _columns(header)
                if "label" in columns and columns.keys() & CLIP_COLUMNS:
                    numbered = ((f"{path}, line {rows.line_num}", cells) for cells in rows)
                    numbered = (_refuse_open_quote(*row, delimiter, folder) for row in numbered)
                    yield from _table(path, header, columns, numbered, remarks)
                    return
    except csv.Error as error:
        raise DataError(f"{path} cannot be read as a table: {error}. Is a quote left open?") from error
    yield from _lines(path, text, folder, remarks)


def _refuse_open_quote(place: str, cells: list[str], delimiter: str, folder: Path) -> tuple[str, list[str]]:
    """Tell a note of several lines from a cell that has swallowed the rows after it."""
    for line in (line for cell in cells for line in cell.splitlines()[1:]):
        names = [piece.strip(' "') for piece in line.split(delimiter)]
        if any(locate(folder, name) for name in names if name):
            raise DataError(f"{place}: a cell holds the row {line!r}. Is a quote left open before that row?")
    return place, cells


def locate(folder: Path, written: str) -> Path | None:
    """Find a path that may have been written on another system."""
    for text in (written, written.replace("\\", "/")):
        for spelling in dict.fromkeys([text, *(unicodedata.normalize(f, text) for f in ("NFC", "NFD"))]):
            if os.path.exists(path := os.path.join(folder, os.path.expanduser(spelling))):
                return Path(path)
    return None


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _columns(header: Sequence[str]) -> dict[str, int]:
    names = [_plain(cell) for cell in header]
    found = {column: [names.index(n) for n in own.split() if n in names] for column, own in _HEADERS.items()}
    return {column: positions[0] for column, positions in found.items() if positions}


def _table(
    path: Path,
    header: Sequence[str],
    columns: Mapping[str, int],
    rows: Iterator[tuple[str, list[str]]],
    remarks: Remarks,
) -> Iterator[Row]:
    unused = [
        cell for position, cell in enumerate(header) if position not in columns.values() and cell.strip()
    ]
    if twice := [cell for cell in unused if _plain(cell) in (_plain(header[at]) for at in columns.values())]:
        raise DataError(f"{path} has two columns named {twice[0]}. Remove or rename one.")
    if unused:
        remarks.notes.append(f"These columns of {path.name} are not used: {some(unused, 10)}.")
    for place, cells in rows:
        if any(map(str.strip, cells[len(header) :])):
            remarks.problems.append(
                f"{place}: it has more cells than the header. Quote a cell that has the separator in it."
            )
        elif any(map(str.strip, cells)) and cells != header:  # Joining two lists repeats the header.
            yield place, {name: cells[at].strip() if at < len(cells) else "" for name, at in columns.items()}


def _lines(path: Path, text: str, folder: Path, remarks: Remarks) -> Iterator[Row]:
    """Read ``path label``, ``folder frames label`` and ``folder offset frames label``.

    A path may have spaces, so it is the longest start of the line that exists.
    """
    titles: list[int] = []
    header: list[str] = []
    begun = False
    for number, raw in enumerate(text.split("\n"), 1):
        if not (line := raw.replace('"', "").strip(" \t,;|")) or line.startswith("#"):
            continue
        cuts = [(line[: gap.start()], line[gap.end() :]) for gap in _SEPARATOR.finditer(line)]
        cuts = [(line, ""), *reversed(cuts)]
        found = next((cut for cut in cuts if locate(folder, cut[0])), None)
        found = found or next((cut for cut in cuts if file_source(Path(cut[0]))), None)
        found = found or next((cut for cut in reversed(cuts) if _NUMBERS.fullmatch(cut[1])), None)
        if not (found or begun or _PATH_AND_NUMBER.fullmatch(line)):
            titles.append(number)
            header = cells if _columns(cells := _SEPARATOR.split(line)) else header
            continue
        begun, place = True, f"{path}, line {number}"
        name, rest = found or cuts[min(1, len(cuts) - 1)]
        if (row := _row(name, rest)) is None and header:
            lacking = "video or skeleton" if "label" in _columns(header) else "label"
            raise DataError(f"{path} has no column named {lacking}. Its columns are {', '.join(header)}.")
        if row is None:
            remarks.problems.append(
                f"{place}: expected a path and one label, not {line!r}. More columns need a header, such as"
                " video,label,split."
            )
        else:
            yield place, row
    if titles and not begun:
        raise DataError(
            f"{path} is not a list of clips. It needs a header with label and video or skeleton, or lines of"
            f" a path and a label, with paths that start from {folder.absolute()}."
        )
    if titles:
        remarks.notes.append(f"These lines of {path.name} name no clip, and are left out: {some(titles)}.")


def _row(name: str, rest: str) -> dict[str, str] | None:
    if not _NUMBERS.fullmatch(rest):
        return None if re.search(r"[,;|\t]", rest) else {"path": name, "label": rest}
    *counts, label = _SEPARATOR.split(rest)
    if len(counts) > 2 or file_source(Path(name)):
        return None
    return {"video": name, "label": label, "offset": counts[0] if counts[1:] else "0", "frames": counts[-1]}
