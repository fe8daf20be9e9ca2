"""What the CSV formats of skeletons share: rows as spreadsheets save them, and columns as joints."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from actiontk.utils import some
from actiontk_zoo.readers.file_start import file_start

Row = tuple[int, list[str]]  # Its line's number, and its cells.
Columns = Mapping[str, Mapping[str, int]]  # By joint, and then by x, y, z or score: a column's number.

AXES = {"x": "x", "y": "y", "z": "z"} | dict.fromkeys(
    ["v", "vis", "visibility", "visible", "c", "conf", "confidence", "s", "score", "likelihood"], "score"
)
_HEADER_ROWS = 12  # Titles and the header are within this many rows.
_FEWEST_COLUMNS = 4
_DELIMITERS = "\t;|,"  # The comma is last, since it can be a decimal sign.
_MISSING = ("", "-", "na", "n/a", "#n/a", "none", "null")


def first_rows(path: Path) -> list[list[str]]:
    """Return the rows in which to look for a header; none if the file is not a table."""
    try:
        return [cells for _, (_, cells) in zip(range(_HEADER_ROWS), _rows(file_start(path)), strict=False)]
    except ValueError:
        return []


def read_rows(path: Path) -> Iterator[Row]:
    """Yield a file's rows, without blank lines."""
    return _rows(path.read_bytes())


def cell_numbers(row: Row, columns: Sequence[int]) -> NDArray[np.float64]:
    """Return some cells as numbers, with NaN for an empty one."""
    line, cells = row
    if len(cells) <= max(columns):
        if any(cells[min(columns) :]):
            raise ValueError(f"line {line} ends after {len(cells)} of {max(columns) + 1} columns")
        return np.full(len(columns), np.nan)
    texts = [cells[column] for column in columns]
    try:
        return np.array(texts, np.float64)
    except ValueError:
        return np.array([_number(text, line) for text in texts])


def check_widths(rows: Iterable[Row], header: Sequence[str]) -> None:
    """Refuse a row with more cells than the header, since its numbers would go to the wrong joints."""
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise ValueError(f"line {line} has {len(cells)} cells, but there are {len(header)} columns")


def joint_columns(columns: Columns) -> tuple[list[int], int]:
    """Return the columns of each joint's position and score in turn, and the number of coordinates."""
    axes = [axis for axis in ("x", "y", "z", "score") if any(axis in own for own in columns.values())]
    for axis in dict.fromkeys(["x", "y", *axes]):
        lacking = [joint for joint, own in columns.items() if axis not in own]
        if lacking or not columns:
            raise ValueError(f"it has no column of {axis} for {some(lacking) or 'any joint'}")
    return [own[axis] for own in columns.values() for axis in axes], 3 if "z" in axes else 2


def group_columns(labelled: Iterable[tuple[int, str, str]]) -> dict[str, dict[str, int]]:
    """Group columns, each given as its number, its joint and its axis."""
    columns: dict[str, dict[str, int]] = {}
    for number, joint, axis in labelled:
        if columns.setdefault(joint, {}).setdefault(axis, number) != number:
            raise ValueError(f"it has two columns for the {axis} of {joint}")
    return columns


def _rows(data: bytes) -> Iterator[Row]:
    encoding = json.detect_encoding(data)  # It knows UTF-8 and UTF-16, with or without a mark.
    lines = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline="")
    start = [line for _, line in zip(range(_HEADER_ROWS), lines, strict=False)]
    lines.seek(0)
    widest = max(start, key=len, default="")
    delimiter = next((each for each in _DELIMITERS if widest.count(each) + 1 >= _FEWEST_COLUMNS), ",")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            is_remark = len(cells) < 2 or (cells[0].startswith("#") and len(cells) < _FEWEST_COLUMNS)
            if not is_remark:
                tidy = [cell.strip() for cell in cells]
                yield reader.line_num, tidy if delimiter == "," else [_with_point(cell) for cell in tidy]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} is malformed ({error})") from error


def _with_point(cell: str) -> str:
    return cell if "." in cell else cell.replace(",", ".")


def _number(text: str, line: int) -> float:
    if text.lower() in _MISSING:
        return np.nan
    try:
        return float(text)
    except ValueError as error:
        raise ValueError(f"line {line} has {text[:40]!r} where a number should be") from error
