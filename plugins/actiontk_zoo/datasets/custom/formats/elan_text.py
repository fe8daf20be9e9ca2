"""ELAN's export as tab-delimited text, with a row for each annotation or a column for each tier."""

import csv
import re
from collections.abc import Sequence
from pathlib import PureWindowsPath
from urllib.parse import unquote

from actiontk import DataError
from actiontk_zoo.datasets.custom.formats.elan import Annotation, seconds, tier_table
from actiontk_zoo.datasets.custom.formats.request import Request
from actiontk_zoo.datasets.custom.list_text import split_line
from actiontk_zoo.datasets.custom.table import Table

_MEDIA_LINE = re.compile(r'"?#(file:.+?)(?<!\.wav) -- offset: (-?\d+)')
_CLOCK, _SECONDS, _MILLISECONDS = r"\d+:\d\d:\d\d(?:[.,]\d+)?", r"\d+[.,]\d+", r"\d+"
_ANY_TIME = re.compile(f"{_CLOCK}|{_SECONDS}|{_MILLISECONDS}")
_TIME_HEADER = re.compile(r"(begin time|end time|duration) - ", re.IGNORECASE)
_ANNOTATION_ID = re.compile(r" +\[a\d+\]$")
_TOP_LINES = 50


def read(request: Request, lines: Sequence[str]) -> Table | None:
    """Return the annotations, or None if the text is not such an export."""
    media = next(filter(None, map(_MEDIA_LINE.match, lines[:_TOP_LINES])), None)
    filled = [(n, line) for n, line in enumerate(lines, 1) if line.strip('\t,; "')[:1] not in ("", "#")]
    top = filled[:_TOP_LINES]
    first = next((at for at, (_, line) in enumerate(top) if _TIME_HEADER.search(line)), None)
    has_header = first is not None
    if first is None:
        first = next((at for at, (_, line) in enumerate(top) if _is_row(request, line, bool(media))), None)
    if first is None or (not has_header and first > 0 and not media):
        return None
    if media and media[2] != "0":
        raise DataError(
            f"{request.path} has a media offset, which its times may or may not include. Give the .eaf file."
        )
    delimiter, header = split_line(filled[first][1])
    rows = {}
    for number, line in filled[first + has_header :]:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
        rows[f"{request.path}, line {number}"] = cells + [""] * (len(header) - len(cells))
    timed = [at for at, name in enumerate(header) if _TIME_HEADER.match(name) or not has_header]
    start, end, form = _time_columns(request, list(rows.values()), timed)
    videos: dict[str, str] = {}
    annotations = []
    for place, cells in rows.items():
        # An export of several files ends each row with the name or the path of its .eaf file.
        files = [PureWindowsPath(cell).stem for cell in cells if cell.lower().endswith(".eaf")]
        cells = [cell for cell in cells if not cell.lower().endswith(".eaf")]
        written = files[0] if files else unquote(media[1]) if media else ""
        if written not in videos:
            videos[written] = request.video(written)
        begin, finish = (seconds(cells[at]) if form == _MILLISECONDS else cells[at] for at in (start, end))
        if has_header and timed[0] == 0:
            tiers = [
                pair
                for at, pair in enumerate(zip(header, cells, strict=False))
                if at not in timed and pair[1]
            ]
            participant = ""
        else:
            tiers = [(cells[0], cells[-1])]
            participant = cells[1] if start > 1 else ""
        for tier, text in tiers:
            label = _ANNOTATION_ID.sub("", text)
            annotations.append(Annotation(place, tier, participant, begin, finish, label, videos[written]))
    return tier_table(request, annotations, set())


def _is_row(request: Request, line: str, names_media: bool) -> bool:
    """Tell a tier, perhaps a participant, times and a text, from a row of any other list."""
    cells = split_line(line)[1] if "\t" in line or names_media else []
    times = [bool(_ANY_TIME.fullmatch(cell)) for cell in cells]
    if len(cells) < 4 or times[0] or not times[2] or not (times[1] or times[3]):
        return False
    if re.search(r"[./\\]", cells[0]) or request.finder.find(cells[0]):
        return False  # The first cell is a path.
    return names_media or not cells[1] or not all(times[1:])


def _time_columns(
    request: Request, rows: Sequence[list[str]], candidates: Sequence[int]
) -> tuple[int, int, str]:
    """Return where the start and the end are, and their form. ELAN can write each in several forms."""
    for form in (_CLOCK, _SECONDS, _MILLISECONDS):
        # A spreadsheet saves 2.0 as 2, so a column of seconds may have whole numbers too.
        allowed = f"{form}|{_MILLISECONDS}" if form == _SECONDS else form
        fitting = [at for at in candidates if all(re.fullmatch(allowed, cells[at]) for cells in rows)]
        if len(fitting) > 1 and any(re.fullmatch(form, cells[at]) for cells in rows for at in fitting[:2]):
            return fitting[0], fitting[1], form
    raise DataError(f"{request.path} is like ELAN's export, but not every row has a begin and an end time.")
