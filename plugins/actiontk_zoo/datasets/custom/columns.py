"""Which column of a table is which, decided once for the whole table."""

import itertools
import re
from collections.abc import Mapping, Sequence

from actiontk import DataError
from actiontk.utils import some
from actiontk_zoo.datasets.custom.entries import Remarks
from actiontk_zoo.datasets.custom.table import Table
from actiontk_zoo.datasets.custom.times import TIME_ROLES, Unit, parse_time, time_role, unit_of
from actiontk_zoo.datasets.custom.words import PERSON_WORDS

Named = Mapping[str, str | None]  # dataset.columns. None says that there is no such column.
CLIP_ROLES = ("video", "skeleton", "path")
# The usual headers of each role, the likeliest first.
_HEADERS = {
    "video": ["video", "videopath", "videofile", "videoname", "mediafilename", "mediafilepath", "mediafile"],
    "skeleton": ["skeleton", "skeletonpath", "skeletonfile", "keypoints"],
    "path": ["path", "filepath", "file", "filename", "clip"],
    "label": ["label", "class", "action", "category", "classname", "behavior"],
    "split": ["split", "subset", "set"],
    "group": [
        "group",
        "person",
        "subject",
        *(word + end for end in ("", "id") for word in sorted(PERSON_WORDS)),
    ],
}
ROLES = (*_HEADERS, *TIME_ROLES)
_MOMENT = re.compile(
    r"start|begin|onset|offset|stop|^(from|to|time|timestamp|frame)$|^end|end$|(first|last)frame"
)
_LENGTH = re.compile(r"dur|len|frames")
_NOT_TIMES = re.compile(r"^$|id$|index|^n$|^no$|^row|unnamed|width|height|fps|rate|size|^age$|score|year")
_SAMPLE = 200


def plain(header: str) -> str:
    """Return a header's letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", header.lower())


def role_of(key: str) -> str | None:
    """Return what a key of ``dataset.columns`` stands for. ``start_frame`` stands for ``start``."""
    return key if key in _HEADERS else time_role(plain(key))


def rate_header(cells: Sequence[str], named: Named) -> int:
    """Count the cells of a line that are known headers. One may be a title's word, and a few a row's."""
    known = {*itertools.chain(*_HEADERS.values()), *(plain(header) for header in named.values() if header)}
    count = len({name for name in map(plain, cells) if name in known or time_role(name)})
    numbers = sum(parse_time(cell) is not None for cell in cells)
    return count if count > max(1, numbers) else 0


def choose_columns(table: Table, named: Named, remarks: Remarks) -> tuple[dict[str, str], dict[str, Unit]]:
    """Return the header of each role, and the unit of each time. Refuse a table that may have other times."""
    headers = {plain(header): header for header in reversed(table.header)}
    written = f"Its columns are {', '.join(map(repr, filter(None, table.header)))}."
    given = {role_of(key): (key, header) for key, header in [*table.columns.items(), *named.items()]}
    if table.own_label:
        given.pop("label", None)
    columns: dict[str, str] = {}
    for role, (key, header) in given.items():
        if header and plain(header) not in headers:
            raise DataError(f"{table.path} has no column {header!r}, which is named for {key}. {written}")
        if role and header:
            columns[role] = header if header in table.header else headers[plain(header)]
    # Of a time in seconds and the same in frames, the seconds are used.
    times = sorted(filter(time_role, headers), key=lambda name: "frame" in name)
    for role in ROLES:
        if role not in given:
            names = _HEADERS.get(role) or [name for name in times if time_role(name) == role]
            free = [
                headers[name] for name in names if name in headers and headers[name] not in columns.values()
            ]
            if free:
                columns[role] = free[0]
    if "end" in columns or ("start" not in columns and "duration" not in given):
        columns.pop("duration", None)
    if "label" not in columns or not columns.keys() & CLIP_ROLES:
        role = "video" if "label" in columns else "label"
        raise DataError(
            f"{table.path} has no column named {'video or skeleton' if role == 'video' else role}. {written}"
            f" Say which it is with --cfg-options dataset.columns.{role}=HEADER."
        )
    _check_unused(table, columns, given.keys() & TIME_ROLES, remarks)
    keys = {role: given[role][0] if role in given else "" for role in columns if role in TIME_ROLES}
    return columns, {role: unit_of(key) or unit_of(columns[role]) or 1.0 for role, key in keys.items()}


def _check_unused(
    table: Table, columns: Mapping[str, str], settled: set[str | None], remarks: Remarks
) -> None:
    for header in columns.values():
        if sum(plain(other) == plain(header) for other in table.header) > 1:
            raise DataError(f"{table.path} has two columns named {header}. Remove or rename one.")
    unused = [header for header in table.header if header not in columns.values()]
    second_label = re.compile(rf"{re.escape(plain(columns['label']))}\d")
    for header in unused:
        if second_label.fullmatch(plain(header)):
            places = [place for place, row in table.rows if row[header]]
            if places:
                raise DataError(f"{some(places)}: {header} gives a second label, and a clip has one label.")
    complete = "start" in columns and ("end" in columns or "duration" in columns)
    suspects = [] if complete or settled - columns.keys() else _possible_times(table, columns, unused)
    if suspects:
        raise DataError(
            f"{table.path} may give each clip's part of its file in {' and '.join(map(repr, suspects))}. Name"
            " the columns, as in dataset.columns=dict(start=HEADER, end=HEADER), with start_frame and"
            " end_frame for frame numbers, or duration in place of end. If they are not times, set"
            " dataset.columns.end=None."
        )
    if any(unused):
        remarks.notes.append(
            f"These columns of {table.path.name} are not used: {some([*filter(None, unused)], 10)}."
        )


def _possible_times(table: Table, columns: Mapping[str, str], unused: Sequence[str]) -> list[str]:
    """Return the unused columns of numbers that are named like times, or that rise from one to the next."""
    numbers: dict[str, list[float | None]] = {}
    for header in [*unused, *(columns[role] for role in TIME_ROLES if role in columns)]:
        cells = [row[header] for _, row in table.rows[:_SAMPLE]]
        values = [parse_time(cell) for cell in cells]
        if any(values) and values.count(None) == cells.count(""):
            numbers[header] = values
    named = [_MOMENT, _LENGTH] if "start" in columns else [_MOMENT]
    suspects = [header for header in numbers if any(pattern.search(plain(header)) for pattern in named)]
    for pair in itertools.pairwise(table.header):
        numeric = all(header in numbers and not _NOT_TIMES.search(plain(header)) for header in pair)
        if numeric and not _LENGTH.search(plain(pair[0])):
            rows = zip(numbers[pair[0]], numbers[pair[1]], strict=True)
            if all(first is None or second is None or first < second for first, second in rows):
                suspects += pair
    return [header for header in unused if header in suspects]
