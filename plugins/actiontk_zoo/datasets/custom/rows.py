"""From the rows of a table to clips."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from actiontk import ClipFile, DataError, ReadOptions, VideoFile, open_path
from actiontk.utils import clip_name, some
from actiontk_zoo.datasets.custom.columns import CLIP_ROLES, Named, choose_columns
from actiontk_zoo.datasets.custom.entries import Entry, Remarks, Span
from actiontk_zoo.datasets.custom.finder import Finder
from actiontk_zoo.datasets.custom.segments import cut
from actiontk_zoo.datasets.custom.table import Table
from actiontk_zoo.datasets.custom.times import Unit, parse_time, read_span
from actiontk_zoo.datasets.custom.words import split_named

Cells = dict[str, str]  # By role.
_SAMPLE = 1000


@dataclass(frozen=True)
class RowReader:
    """Makes entries whose ids are paths from ``folder``."""

    folder: Path
    options: ReadOptions
    fps: float | None
    remarks: Remarks

    def entries(self, table: Table, named: Named, finder: Finder, split: str) -> Iterator[Entry]:
        """Yield the sound rows. Those of a list of bare paths have no label yet."""
        columns, units = choose_columns(table, named, self.remarks)
        _require_some_files(table, columns, finder)
        columns = _without_titles(table, columns, finder)
        rows = [(place, {role: row[header] for role, header in columns.items()}) for place, row in table.rows]
        last_frame = self._last_frame(table, rows, units)
        for place, cells in rows:
            faults = [] if cells["label"] or table.labels_in_folders else ["there is no label"]
            written = cells.get("split") or split
            if written and not split_named(written):
                faults.append(f"the split is train, val or test, not {written!r}")
            span = read_span(cells, units, faults)
            span = span._replace(end=span.end + last_frame)
            if span.end <= span.start:
                faults.append("the end is not after the start")
            try:
                files = self._files(cells, finder)
                if not faults:
                    yield self._entry(place, cells, files, span, split_named(written))
            except (DataError, ValueError) as error:
                faults.append(str(error).rstrip("."))
            self.remarks.problems.extend(f"{place}: {fault}." for fault in faults)

    def _last_frame(self, table: Table, rows: Sequence[tuple[str, Cells]], units: Mapping[str, Unit]) -> int:
        """Return 1 if ends in frames are the segments' last frames, and 0 if they are the frames after."""
        if units.get("end") != "frames":
            return 0
        starts, ends = set(), set()
        for _, cells in rows:
            start, end = parse_time(cells.get("start", "")), parse_time(cells["end"])
            if start is not None and end is not None and start < end:
                files = tuple(map(cells.get, CLIP_ROLES))
                starts.add((files, start))
                ends.add((files, end))
        included = starts.isdisjoint(ends)
        end_is = "its last frame" if included else "the frame after it, since others start there"
        self.remarks.notes.append(
            f"In {table.path.name}, frames count from 0, and a segment's end is {end_is}."
        )
        return int(included)

    def _files(self, cells: Cells, finder: Finder) -> list[ClipFile]:
        """Return a row's files, one of each kind."""
        written = {role: cells[role] for role in CLIP_ROLES if cells.get(role)}
        if not written:
            raise ValueError("there is no path")
        files: dict[str, ClipFile] = {}
        for role, name in written.items():
            paths = finder.find(name)
            if not paths:
                raise ValueError(f"{os.path.normpath(os.path.join(finder.folder, name))} does not exist")
            found = [clip for path in paths for clip in open_path(path, self.options) if not clip.shared]
            if not found and role != "skeleton" and paths[0].is_file():
                # The decoder knows more formats than there are suffixes.
                found = [ClipFile(paths[0], paths[0].stem, VideoFile(paths[0]))]
            fitting = [clip for clip in found if role in (clip.kind, "path")]
            if not fitting:
                what = "a skeleton file" if role == "skeleton" else "a video"
                raise ValueError(f"{paths[0]} is not {what}, nor a folder of one clip's frames")
            if len({clip.kind for clip in fitting}) < len(fitting):
                raise ValueError(f"{name} could be {' or '.join(path.name for path in paths)}")
            files |= {clip.kind: clip for clip in fitting if clip.kind not in files}
        return list(files.values())

    def _entry(
        self, place: str, cells: Cells, files: Sequence[ClipFile], span: Span, split: str | None
    ) -> Entry:
        path = files[0].path
        relative = os.path.relpath(path, self.folder).replace(os.sep, "/")
        name = relative.removesuffix(path.name) + clip_name(files[0].name)
        whole = {clip.kind: clip.source for clip in files}
        label, group = cells["label"], cells.get("group") or None
        if span[:2] == Span()[:2]:
            return Entry(place, relative, label, whole, split, group, path, name)
        sources, seconds = cut(whole, span, self.fps)
        segment = f"{relative}@{span.start:.12g}-{span.end:.12g}"
        # MMAction2's "folder frames label" gives a length but no start: it is a whole clip.
        recording = None if span.in_frames and "duration" in cells and not cells.get("start") else whole
        return Entry(place, segment, label, sources, split, group, path, name, recording, seconds)


def _require_some_files(table: Table, columns: Cells, finder: Finder) -> None:
    """Refuse a long list at once if its files are elsewhere, without a search for each."""
    if len(table.rows) < 5 * _SAMPLE:
        return
    sample = table.rows[:: len(table.rows) // _SAMPLE]
    names = [row[columns[role]] for _, row in sample for role in CLIP_ROLES if role in columns]
    if not any(name and finder.find(name) for name in names):
        raise DataError(
            f"{table.path} has {len(table.rows):,} rows, and no file exists for any of {len(sample):,}"
            f" that were tried from all over it: {some(names)}. Paths start from {finder.folder.absolute()}."
            " If the files are in another folder, set dataset.prefix."
        )


def _without_titles(table: Table, columns: Cells, finder: Finder) -> Cells:
    """Drop a column named video that holds only titles, if a column of paths is beside it, or the reverse."""
    roles = [role for role in CLIP_ROLES if role in columns]
    if "path" not in roles or len(roles) == 1:
        return columns
    titles = set(roles)
    for role in roles:
        names = filter(None, (row[columns[role]] for _, row in table.rows))
        if any(map(finder.exact, names)):
            titles.remove(role)
    kept = {role: header for role, header in columns.items() if role not in titles}
    return kept if len(titles) < len(roles) else columns
