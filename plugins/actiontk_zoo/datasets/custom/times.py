"""Times as lists write them, and the headers that they stand under."""

import math
import re
from collections.abc import Mapping
from typing import Literal

from actiontk_zoo.datasets.custom.entries import Span

Unit = float | Literal["frames"]  # A number is the unit's length in seconds.
TIME_ROLES = ("start", "end", "duration")
_HEADER = re.compile(
    r"(?:time|frame|t)?"
    r"(?:(?P<start>start|begin|first(?=frame))|(?P<end>end|stop|last(?=frame))|(?P<duration>duration))"
    r"(?:time|frame)?(?:in)?(?:s|secs?|seconds|ms|msec|milliseconds|frames)?"
)
_UNITS: dict[str, Unit] = {
    r"frame": "frames",
    r"(?<!ss\.)(ms|msecs?)\W*$|milli": 0.001,  # But hh:mm:ss.ms is a clock.
    r"min(ute)?s?\W*$": 60.0,
}
_TIME = re.compile(r"(?:(?:(\d{1,9}):)?(\d{1,9}):)?(\d{1,18}(?:[.,]\d*)?|[.,]\d+)(e[-+]?\d\d?)?\s*s?", re.I)
_NUMBER = re.compile(r"\d+(?:\.\d+|,\d\d?)?")  # In 1,200 the comma could mark thousands.
_FORMS: dict[Unit, tuple[re.Pattern[str], str]] = {
    1.0: (_TIME, "a time in seconds or as 1:05.5"),
    "frames": (re.compile(r"\d+(?:[.,]00?)?"), "a whole number of frames"),
}


def time_role(plain_header: str) -> str | None:
    """Return ``start``, ``end`` or ``duration`` for a header that plainly is one, such as ``stops``."""
    match = _HEADER.fullmatch(plain_header)
    return match.lastgroup if match else None


def unit_of(header: str) -> Unit | None:
    """Return the unit that a header states, other than seconds."""
    return next((unit for pattern, unit in _UNITS.items() if re.search(pattern, header, re.I)), None)


def parse_time(text: str) -> float | None:
    """Read a number, or a time such as ``1:05.5``."""
    match = _TIME.fullmatch(text)
    if not match:
        return None
    hours, minutes, seconds, exponent = match.groups("")
    return 3600 * float(hours or 0) + 60 * float(minutes or 0) + float(seconds.replace(",", ".") + exponent)


def read_span(cells: Mapping[str, str], units: Mapping[str, Unit], faults: list[str]) -> Span:
    """Return a row's span, from its cells by role. An end in frames is still as it was written."""
    values = {}
    for role, unit in units.items():
        text = cells[role]
        pattern, expected = _FORMS.get(unit, (_NUMBER, "a plain number"))
        value = parse_time(text) if pattern.fullmatch(text) else None
        if value is not None:
            values[role] = value if unit == "frames" else value * unit
        elif text:
            faults.append(f"{role} is {expected}, not {text!r}")
    start = values.get("start", 0.0)
    end = values.get("end", start + values.get("duration", math.inf))
    in_frames = {units[role] == "frames" for role in values}
    if len(in_frames) > 1:
        faults.append("one of its times is in frames and the other is not")
    return Span(start, end, True in in_frames)
