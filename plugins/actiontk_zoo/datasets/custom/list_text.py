"""A list in a text file: a table under a header, or MMAction2's lines without one."""

import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from actiontk import DataError
from actiontk.utils import some
from actiontk_zoo.datasets.custom.entries import Remarks
from actiontk_zoo.datasets.custom.finder import Finder
from actiontk_zoo.datasets.custom.table import Row, Table, check_rows

TITLE_ROWS = 50
_LINE_HEADER = ["path", "label", "start_frame", "duration_frame"]
_GAP = re.compile(r"[\s,;|]+")
_NUMBERS = re.compile(r"-?\d{1,18}(?:[\s,;|]+-?\d{1,18})+")
_FILE_AND_NUMBER = re.compile(r"([^\s,;|]+\.[A-Za-z]\w{1,7})([\s,;|]+)(\d+)")
_LOOKS_LIKE_A_PATH = re.compile(r".*\w\.[A-Za-z]\w{1,7}|[^\s/\\]*[/\\]\S+")


def split_line(line: str, delimiter: str | None = None) -> tuple[str, list[str]]:
    """Return a line's separator, by default its commonest, and its cells."""
    if delimiter is None:
        delimiter = max("\t;,|", key=line.count) if re.search(r"[\t;,|]", line) else " "
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return delimiter, [cell.strip() for cell in cells]


def read_table(
    path: Path, lines: Sequence[str], rate: Callable[[list[str]], int], finder: Finder, remarks: Remarks
) -> Table | None:
    """Read the rows below the line that ``rate`` likes best as a header. Return None if it likes none."""
    ratings = [rate(split_line(line)[1]) for line in lines[:TITLE_ROWS]]
    if not any(ratings):
        return None
    first = ratings.index(max(ratings))
    delimiter, header = split_line(lines[first])
    body = [f"{line}\n" for line in lines[first + 1 :]]
    check_rows(path, len(body) - 1, len(set(header)))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    for cells in ([cell.strip() for cell in row] for row in reader):
        place = f"{path}, line {first + 1 + reader.line_num}"
        for line in (line for cell in cells for line in cell.split("\n")[1:]):
            names = [part.strip(' "') for part in line.split(delimiter)]
            if any(finder.exact(name) for name in names if name):
                raise DataError(
                    f"{place}: a cell holds the row {line!r}. Is a quote left open before that row?"
                )
        if any(cells[len(header) :]):
            remarks.problems.append(
                f"{place}: it has more cells than the header. Quote a cell that has the separator in it."
            )
        elif any(cells) and cells != header:  # Joining two lists repeats the header.
            rows.append((place, dict(zip(header, cells + [""] * len(header), strict=False))))
    return Table(path, header, rows, titles=lines[:first])


def read_lines(path: Path, lines: Sequence[str], finder: Finder, remarks: Remarks) -> Table:
    """Read ``path``, ``path label``, ``folder frames label`` and ``folder offset frames label``."""
    titles: list[int] = []
    cuts: list[tuple[str, str, str, str]] = []
    for number, raw in enumerate(lines, 1):
        line = raw.replace('"', "").strip(" \t,;|")
        if line and not line.startswith("#"):
            cut = _cut(line, finder)
            if cut or cuts:
                cuts.append((f"{path}, line {number}", *(cut or (line, "", ""))))
            else:
                titles.append(number)
    title = lines[titles[-1] - 1].strip() if titles else ""
    sound = (finder.find(name) and not _has_more_cells(gap, rest) for _, name, gap, rest in cuts)
    if titles and (not cuts or re.search(r"[\t;,|]", title)) and not any(sound):
        raise DataError(
            f"{path} is not a list of clips. It needs lines of a path and a label, with paths that start from"
            f" {finder.folder.absolute()}, or a header with label and video or skeleton. If"
            f" {lines[titles[0] - 1].strip()[:200]!r} is its header, say which column is which, as in"
            " --cfg-options dataset.columns.video=HEADER dataset.columns.label=HEADER."
        )
    if titles:
        remarks.notes.append(f"These lines of {path.name} name no clip, and are left out: {some(titles)}.")
    # A list has one form, so a line with more numbers than another has further labels.
    fewest = min((len(_GAP.split(rest)) for *_, rest in cuts if _NUMBERS.fullmatch(rest)), default=1)
    rows: list[Row] = []
    for place, name, gap, rest in cuts:
        *counts, label = _GAP.split(rest) if _NUMBERS.fullmatch(rest) else [rest]
        if _has_more_cells(gap, rest):
            remarks.problems.append(
                f"{place}: expected a path and one label, not {rest!r}. More columns need a header, such as"
                " video,label,split."
            )
        elif len(counts) > min(fewest - 1, 2) or (counts and any(map(Path.is_file, finder.find(name)))):
            remarks.problems.append(
                f"{place}: the numbers {rest!r} make it a multi-label line, and a clip has one label."
            )
        else:
            offset, frames = ["", "", *counts][-2:]
            rows.append((place, dict(zip(_LINE_HEADER, [name, label, offset, frames], strict=True))))
    return Table(path, _LINE_HEADER, rows, labels_in_folders=not any(rest for *_, rest in cuts))


def _has_more_cells(gap: str, rest: str) -> bool:
    """Tell whether the separator comes again after a path. After a semicolon, a label may have a comma."""
    return not _NUMBERS.fullmatch(rest) and not set(rest).isdisjoint(gap.strip(" ") or ",;|\t")


def _cut(line: str, finder: Finder) -> tuple[str, str, str] | None:
    """Divide a line at the end of its path, which may have spaces: the longest start that exists."""
    usual = _FILE_AND_NUMBER.fullmatch(line)
    if usual:
        return usual[1], usual[2], usual[3]
    gaps = list(_GAP.finditer(line))[:100]
    cuts = [(line, "", ""), *((line[: gap.start()], gap[0], line[gap.end() :]) for gap in reversed(gaps))]
    found = next((cut for cut in cuts if finder.exact(cut[0])), None)
    found = found or next((cut for cut in cuts if finder.find(cut[0])), None)
    found = found or next((cut for cut in cuts if _LOOKS_LIKE_A_PATH.fullmatch(cut[0])), None)
    return found or next((cut for cut in reversed(cuts) if _NUMBERS.fullmatch(cut[2])), None)
