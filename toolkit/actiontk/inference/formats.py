"""Results as CSV and as subtitles. Class names and paths stay text in each."""

import csv
import html
import io
import re
from collections.abc import Iterable, Sequence

from actiontk.data.segment import Segment

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SRT_MARKUP = re.compile(r"[<{\\&]|--(?=>)")
_WORD_JOINER = "\u2060"  # Invisible.


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table for a spreadsheet, which takes no cell for a formula."""
    text = io.StringIO()
    text.write(",".join(header) + "\r\n")
    # Quotes keep a cell whole where the separator is a semicolon.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    content = text.getvalue()
    return content if content.isascii() else f"\ufeff{content}"  # Excel needs the mark.


def to_srt(segments: Sequence[Segment]) -> str:
    """Return SubRip subtitles. The format has no escapes, so an invisible character breaks up any markup."""
    captions = [_SRT_MARKUP.sub(rf"\g<0>{_WORD_JOINER}", _caption(segment)) for segment in segments]
    return _cues(segments, captions, ",")


def to_vtt(segments: Sequence[Segment]) -> str:
    """Return WebVTT subtitles."""
    return "WEBVTT\n\n" + _cues(
        segments, [html.escape(_caption(item), quote=False) for item in segments], "."
    )


def clock(seconds: float) -> str:
    """Format a time as ``HH:MM:SS.mmm``."""
    minutes, milliseconds = divmod(max(0, round(seconds * 1000)), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _caption(segment: Segment) -> str:
    return f"{' '.join(segment.label.split())} ({segment.score:.0%})"


def _cues(segments: Sequence[Segment], captions: Sequence[str], decimal_mark: str) -> str:
    spans = [f"{clock(item.start)} --> {clock(item.end)}".replace(".", decimal_mark) for item in segments]
    cues = enumerate(zip(spans, captions, strict=True), 1)
    return "".join(f"{number}\n{span}\n{caption}\n\n" for number, (span, caption) in cues)
