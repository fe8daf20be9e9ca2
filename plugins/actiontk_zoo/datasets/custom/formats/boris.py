"""BORIS's exports: aggregated events, and tabular events with a row for each start and each stop."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from actiontk import DataError
from actiontk.utils import fold_name, some
from actiontk_zoo.datasets.custom.columns import plain
from actiontk_zoo.datasets.custom.formats.request import Request
from actiontk_zoo.datasets.custom.table import Row, Table

_START, _STOP = "Start (s)", "Stop (s)"
_PLAYER = re.compile(r"^player #\d+:\s*", re.IGNORECASE)
_OFFSET_LINE = re.compile(r"\W*time offset \(s\)\W+0*[.,]?0*[1-9]", re.IGNORECASE)


def adapt(request: Request, table: Table) -> Table | None:
    """Return a row for each state event, or None if the table is not BORIS's."""
    headers = defaultdict(str, {plain(header): header for header in table.header})
    status = headers["behaviortype"] or headers["status"]
    media = headers["mediafilename"] or headers["mediafilepath"] or headers["mediafile"]
    if not (headers["behavior"] and status and (headers["observationid"] or media)):
        return None
    _check_clock(table, headers, media)
    points = [place for place, row in table.rows if row[status].upper() == "POINT"]
    if points:
        request.remarks.notes.append(f"Point events have no length, and are left out: {some(points)}.")
    rows = [(place, dict(row)) for place, row in table.rows if row[status].upper() != "POINT"]
    video = "" if media else request.video()
    media = media or "Media file"
    for _, row in rows:
        row[media] = video or _PLAYER.sub("", row[media])
        if row.get(headers["subject"], "").lower() == "no focal subject":
            row[headers["subject"]] = ""
    header = list(dict.fromkeys([*table.header, media]))
    if headers["time"] and not headers["starts"]:
        same_event = [headers["observationid"], headers["subject"], headers["behavior"]]
        same_event += [header for header in header if plain(header).startswith("modifier")]
        rows = list(_paired(request, rows, same_event, status, headers["time"]))
        header = [*(name for name in header if name != headers["time"]), _START, _STOP]
    return replace(table, header=header, rows=rows, columns={"video": media, "label": headers["behavior"]})


def _check_clock(table: Table, headers: dict[str, str], media: str) -> None:
    """Refuse observations whose times are not those of one video."""
    videos: dict[str, str] = {}
    shifted = any(map(_OFFSET_LINE.match, table.titles))
    for place, row in table.rows:
        if shifted or re.search("[1-9]", row.get(headers["timeoffsets"], "")):
            raise DataError(f"{place}: its observation has a time offset, so its times are not the video's.")
        video = row.get(media, "")
        observation = row.get(headers["observationid"], "" if table.titles else video)
        if ";" in row.get(headers["mediadurations"], "") or videos.setdefault(observation, video) != video:
            raise DataError(
                f"{place}: its observation has several videos, whose times BORIS runs together."
                " Give each video an observation of its own."
            )


def _paired(
    request: Request, rows: Sequence[Row], same_event: Sequence[str], status: str, time: str
) -> Iterator[Row]:
    """Join each START to the next STOP of the same subject and behaviour."""
    begun: dict[tuple[str, ...], Row] = {}
    for place, row in rows:
        event = tuple(fold_name(row.get(header, "")) for header in same_event)
        if row[status].upper() == "START" and event not in begun:
            begun[event] = place, row
        elif row[status].upper() == "STOP" and event in begun:
            first_place, first = begun.pop(event)
            yield first_place, first | {_START: first[time] or "missing", _STOP: row[time] or "missing"}
        else:
            request.remarks.problems.append(
                f"{place}: this {row[status]} is out of turn: each START needs a STOP."
            )
    request.remarks.problems.extend(f"{place}: this START has no STOP." for place, _ in begun.values())
