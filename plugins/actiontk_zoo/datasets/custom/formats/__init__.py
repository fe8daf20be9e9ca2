"""The formats of lists and of annotation tools. Each parser turns a file into a table."""

import csv
import os
import re
from pathlib import Path

from actiontk import VIDEO_SUFFIXES, DataError
from actiontk.utils import is_visible
from actiontk_zoo.datasets.common import read_text
from actiontk_zoo.datasets.custom.columns import rate_header
from actiontk_zoo.datasets.custom.formats import boris, cvat, elan, elan_text, kinetics, label_studio
from actiontk_zoo.datasets.custom.formats.request import Request
from actiontk_zoo.datasets.custom.list_text import read_lines, read_table
from actiontk_zoo.datasets.custom.table import MAX_LINE, Table, check_rows, check_size, parse_json

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_CVAT_START = re.compile(rb"<annotations>\s*<(version|meta)>")
_TOOL_TEXT = re.compile(rb"Observation id|#file:|Begin Time - |\t\d\d:\d\d:\d\d\.\d{3}\t")
_JSON_START = re.compile(rb'(?is)[^\w\[]*\[\s*\{.*"(label|template|annotations|timelinelabels)"\s*:')
_START_BYTES = 4096


def read_list(request: Request) -> Table:
    """Parse a file of any of the formats."""
    path = request.path
    check_size(path)
    suffix = path.suffix.lower()
    try:
        if suffix in (".eaf", ".xml"):
            root = request.xml()
            table = (elan.read if root.tag == "ANNOTATION_DOCUMENT" else cvat.read)(request, root)
        elif suffix == ".json":
            table = _read_json(request)
        else:
            table = _read_text(request)
    except csv.Error as error:
        raise DataError(f"{path} cannot be read as a table: {error}. Is a quote left open?") from error
    check_rows(path, len(table.rows))
    return table


def is_list(path: Path) -> bool:
    """Tell a file of one of the formats. JSON and XML of other sorts are left to other data sets."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        return bool(_JSON_START.match(_start(path)))
    if suffix == ".xml":
        return bool(_CVAT_START.search(_start(path)))
    return suffix in (*_TEXT_SUFFIXES, ".eaf") and path.is_file()


def annotation_files(folder: Path) -> list[Path]:
    """Return the files of ELAN, BORIS and CVAT in a folder, or in the folders directly inside it."""
    found = []
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        subfolders[:] = filter(is_visible, subfolders) if Path(parent) == folder else ()
        suffixes = {name: os.path.splitext(name)[1].lower() for name in names if is_visible(name)}
        beside_videos = not VIDEO_SUFFIXES.isdisjoint(suffixes.values())
        for name, suffix in suffixes.items():
            marker = _CVAT_START if suffix == ".xml" else _TOOL_TEXT if suffix in _TEXT_SUFFIXES else None
            if suffix == ".eaf" or (marker and beside_videos and marker.search(_start(Path(parent, name)))):
                found.append(Path(parent, name))
    # An export beside the file that it was made from would list every segment twice.
    return sorted([path for path in found if path.suffix.lower() == ".eaf"] or found)


def _start(path: Path) -> bytes:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def _read_json(request: Request) -> Table:
    """Read Label Studio's tasks, or a list of rows such as Something-Something's."""
    path = request.path
    items = parse_json(path, read_text(path))
    if not isinstance(items, list) or not items or not all(isinstance(item, dict) for item in items):
        raise DataError(f"{path} is not a list of clips: it is not a JSON list of objects.")
    check_rows(path, len(items))
    if label_studio.is_export(items):
        return label_studio.read(request, items)
    header = list(dict.fromkeys(key for item in items for key in item))
    check_rows(path, len(items), len(header))
    rows = [
        (f"{path}, item {number}", {key: _cell(item.get(key)) for key in header})
        for number, item in enumerate(items, 1)
    ]
    return Table(path, header, rows, {"path": "id", "label": "template"} if "template" in header else {})


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value).strip()


def _read_text(request: Request) -> Table:
    path, finder, remarks = request.path, request.finder, request.remarks
    text = read_text(path)
    check_rows(path, text.count("\n") - 1)
    lines = text.split("\n")
    if max(map(len, lines)) > MAX_LINE:
        raise DataError(f"{path} is not a list of clips: it has a line of over {MAX_LINE:,} characters.")
    if not elan_text.is_marked(lines):
        table = read_table(path, lines, lambda cells: rate_header(cells, request.columns), finder, remarks)
        if table:
            return boris.adapt(request, table) or kinetics.adapt(request, table) or table
    return elan_text.read(request, lines) or read_lines(path, lines, finder, remarks)
