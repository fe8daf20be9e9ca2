"""Kinetics' CSV files, whose rows name a YouTube video and the seconds that were cut from it."""

from dataclasses import replace

from actiontk_zoo.datasets.custom.columns import plain
from actiontk_zoo.datasets.custom.formats.request import Request
from actiontk_zoo.datasets.custom.table import Table
from actiontk_zoo.datasets.custom.times import parse_time


def adapt(request: Request, table: Table) -> Table | None:
    """Return a row for each downloaded clip, or None if the table is not Kinetics'.

    A file named ``ID_000030_000040`` is already cut. Only a file named ``ID`` is cut by the row's times.
    """
    headers = {plain(header): header for header in table.header}
    if not {"youtubeid", "timestart", "timeend"} <= headers.keys() or "video" in request.columns:
        return None
    video, start, end = headers["youtubeid"], headers["timestart"], headers["timeend"]
    rows = []
    for place, row in table.rows:
        first, last = (int(parse_time(row[header]) or 0) for header in (start, end))
        cut = f"{row[video]}_{first:06}_{last:06}"
        label, split = (row.get(headers.get(name, ""), "") for name in ("label", "split"))
        folders = dict.fromkeys(["", label, label.replace(" ", "_"), split, f"{split}/{label}"])
        paths = [f"{folder}/{name}".lstrip("/") for name in (cut, row[video]) for folder in folders]
        path = next((path for path in paths if path and request.finder.find(path)), cut)
        times = {start: "", end: ""} if path.endswith(cut) else {}
        rows.append((place, row | times | {video: path}))
    return replace(table, rows=rows, columns={"path": video})
