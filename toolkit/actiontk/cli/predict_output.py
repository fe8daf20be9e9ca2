"""What ``predict`` prints and saves."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from actiontk.cli.tables import table
from actiontk.errors import ConfigError
from actiontk.files import require_new

if TYPE_CHECKING:
    from actiontk.inference.entries import Entry

TABLES, SUBTITLES, VIDEO = (".csv", ".json"), (".srt", ".vtt"), ".mp4"


def check_output(output: Path, timeline: bool) -> None:
    """Refuse a file that exists, or whose format cannot hold the result."""
    suffixes = (*TABLES, *(SUBTITLES if timeline else ()), VIDEO)
    if output.suffix.lower() not in suffixes:
        subtitles = "" if timeline else " Subtitles need --timeline."
        raise ConfigError(f"{output} must end in one of {', '.join(suffixes)}.{subtitles}")
    require_new(output)


def result_table(entries: Sequence["Entry"], timeline: bool) -> str:
    """Tabulate the inputs that did not fail."""
    from actiontk.inference.entries import rows_of

    rows = [row for entry in entries if "error" not in entry for row in rows_of(entry)]
    cells = [segment_cells(row) if timeline else _label_cells(row) for row in rows]
    header = ["start", "end", "label", "score"] if timeline else ["label", "score", "then"]
    if not timeline and not any(own[-1] for own in cells):
        header[-1] = ""
    if any("person" in row for row in rows):
        header = ["person", *header]
        cells = [[str(row.get("person", "all")), *own] for row, own in zip(rows, cells, strict=True)]
    return table(["input", *header], [[row["input"], *own] for row, own in zip(rows, cells, strict=True)])


def segment_cells(row: "Entry") -> list[str]:
    """Return a segment's start, end, label and score as text."""
    from actiontk.inference.formats import clock

    if "start" not in row:
        return ["", "", "(no action)", ""]
    return [clock(row["start"]), clock(row["end"]), row["label"], f"{row['score']:.1%}"]


def file_content(suffix: str, entries: Sequence["Entry"], timeline: bool) -> str:
    """Return the text of a JSON, CSV or subtitle file."""
    from actiontk.inference.entries import rows_of, segments_of
    from actiontk.inference.formats import to_csv, to_srt, to_vtt

    if suffix == ".json":
        return json.dumps(entries, indent=2) + "\n"
    if suffix in SUBTITLES:
        segments = segments_of(entries[0])
        return to_srt(segments) if suffix == ".srt" else to_vtt(segments)
    rows = [row for entry in entries for row in rows_of(entry)]
    header = ["input", *(["start", "end"] if timeline else []), "label", "score", "error"]
    header += [key for key in ("known", "person") if any(key in row for row in rows)]
    return to_csv(header, [[row.get(key) for key in header] for row in rows])


def _label_cells(row: "Entry") -> list[str]:
    label = row["label"] if row["known"] else f"unknown (nearest: {row['label']})"
    others = ", ".join(f"{item['label']} {item['score']:.1%}" for item in row["top"][1:])
    return [label, f"{row['score']:.1%}", others]
