"""ELAN's export as tab-delimited text, with a row for each annotation or a column for each tier."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath
from urllib.parse import unquote

from actiontk import DataError
from actiontk_zoo.datasets.custom.entries import tidy
from actiontk_zoo.datasets.custom.formats.elan import Annotation, seconds, tier_table
from actiontk_zoo.datasets.custom.formats.request import Request
from actiontk_zoo.datasets.custom.list_text import TITLE_ROWS, split_line
from actiontk_zoo.datasets.custom.table import Table, check_rows
from actiontk_zoo.datasets.custom.times import parse_time

Rows = dict[str, list[str]]  # Cells by place.
_MEDIA_LINE = re.compile(r'"?#(file:.+?)(?<!\.wav) -- offset: (-?\d+)')
_TIME_HEADER = re.compile(
    r"(begin[ _]time|end[ _]time|duration)[ _]?-[ _]?(hh|ss|msec|pal|ntsc)", re.IGNORECASE
)
_ANNOTATION_ID = re.compile(r" \[a\d+\]$")


def is_marked(lines: Sequence[str]) -> bool:
    """Tell whether the text has ELAN's line about its media, or its headers. An export may have neither."""
    return any(_MEDIA_LINE.match(line) or _TIME_HEADER.search(line) for line in lines[:TITLE_ROWS])


def read(request: Request, lines: Sequence[str]) -> Table | None:
    """Return the annotations, or None if the text is not such an export."""
    first = next((at for at, line in enumerate(lines[:TITLE_ROWS]) if _begins_table(request, line)), None)
    if first is None:
        return None
    media = next(filter(None, map(_MEDIA_LINE.match, lines[:first])), None)
    if media and media[2] != "0":
        raise DataError(
            f"{request.path} has a media offset, which its times may or may not include. Give the .eaf file."
        )
    delimiter, top = split_line(lines[first])
    check_rows(request.path, len(lines) - 2, len(top))
    header = top if _TIME_HEADER.search(lines[first]) else []
    rows: Rows = {}
    for number, line in enumerate(lines, 1):
        cells = split_line(line, delimiter)[1]
        # Without a header, an earlier line with several cells is a damaged row, and no title.
        is_title = number <= first and (header or sum(map(bool, cells)) < 3)
        if any(cells) and not is_title and cells != header and not cells[0].startswith("#file:"):
            rows[f"{request.path}, line {number}"] = cells + [""] * (len(top) - len(cells))
    start, end, in_milliseconds = _time_columns(request, rows, header, len(top))
    columns = [[cells[at] for cells in rows.values()] for at in range(len(top))]
    # An export of several files ends each row with the name or the path of its .eaf file.
    files = [at for at, column in enumerate(columns) if all(cell.lower().endswith(".eaf") for cell in column)]
    texts = [at for at, column in enumerate(columns) if any(column) and at not in files]
    by_tier = bool(header) and not {"tier", "annotation"} & {name.lower() for name in header}
    videos: dict[str, str] = {}
    annotations = []
    for place, cells in rows.items():
        written = PureWindowsPath(cells[files[0]]).stem if files else unquote(media[1]) if media else ""
        if written not in videos:
            videos[written] = request.video(written)
        begin, finish = (seconds(cells[at]) if in_milliseconds else cells[at] for at in (start, end))
        if by_tier:
            labels = {
                header[at]: cells[at] for at in texts if cells[at] and not _TIME_HEADER.match(header[at])
            }
        else:
            blank = texts[-1] <= end or re.fullmatch(r"[\d:]+[.,]\d+", cells[texts[-1]])  # It ends in a time.
            labels = {cells[0]: "" if blank else cells[texts[-1]]}
        participant = cells[1] if start > 1 and not by_tier else ""
        for tier, text in labels.items():
            label = _ANNOTATION_ID.sub("", tidy(text))
            annotations.append(Annotation(place, tier, participant, begin, finish, label, videos[written]))
    return tier_table(request, annotations, set())


def _begins_table(request: Request, line: str) -> bool:
    """Tell ELAN's header, or its row of a tier, perhaps a participant, times and a text."""
    if _TIME_HEADER.search(line):
        return True
    delimiter, cells = split_line(line)
    times = [parse_time(cell) is not None for cell in cells]
    if delimiter == " " or len(cells) < 4 or times[0] or not times[2] or not (times[1] or times[3]):
        return False
    # Other lists start with a path. That of a folder of frames is followed by whole numbers only.
    is_path = re.search(r"[.\\/]\w", cells[0]) or request.finder.find(cells[0])
    return not is_path and not all(cell.isdecimal() for cell in cells[1:])


def _time_columns(request: Request, rows: Rows, header: Sequence[str], width: int) -> tuple[int, int, bool]:
    """Return where the start and the end are, and whether they are in milliseconds.

    ELAN can write each time in several forms: as a clock, in seconds, in milliseconds and as a time code.
    """
    forms: dict[str, list[int]] = {":": [], ".": [], "": []}  # Columns by the mark that their form has.
    for at in sorted(
        range(width), key=lambda at: bool(header) and not header[at].lower().startswith("begin")
    ):
        cells = [own[at].replace(",", ".") for own in rows.values()]
        named = not header or (
            _TIME_HEADER.match(header[at]) and not header[at].lower().startswith("duration")
        )
        if named and cells and None not in map(parse_time, cells):
            stated = "." if header and "ss.ms" in header[at] else ""  # A spreadsheet saves 2.0 as 2.
            forms[next(mark for mark in forms if mark in stated + "".join(cells))].append(at)
    for mark, columns in forms.items():
        if len(columns) > 1:
            return columns[0], columns[1], not mark
    raise DataError(f"{request.path} is like ELAN's export, but not every row has a begin and an end time.")
