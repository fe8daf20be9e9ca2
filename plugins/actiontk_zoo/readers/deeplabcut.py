"""DeepLabCut's CSV files, of one animal or several, with the joints' own names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from actiontk import Detections, PoseFile, Reader
from actiontk_zoo.readers.pose_table import (
    AXES,
    cell_numbers,
    check_widths,
    first_rows,
    group_columns,
    joint_columns,
    read_rows,
)

_SCENE = "single"  # The individual that holds points which belong to no animal.


@dataclass(frozen=True)
class DeepLabCutFile(PoseFile):
    """Header rows named scorer, perhaps individuals, bodyparts and coords; then a row for each frame."""

    def parse(self) -> Detections:
        """Make a track of each individual."""
        rows = read_rows(self.path)
        header = {}
        for _, cells in rows:
            header[_title(cells)] = cells
            if "coords" in header:
                break
        if not {"bodyparts", "coords"} <= header.keys():
            raise ValueError("it has no rows named bodyparts and coords")
        animals = _columns_by_individual(header)
        names = list(animals[0])
        if any(animal.keys() != set(names) for animal in animals):
            raise ValueError("its individuals have different body parts")
        in_order = {f"{at} {name}": animal[name] for at, animal in enumerate(animals) for name in names}
        columns, coordinates = joint_columns(in_order)
        frames = [row for row in rows if any(row[1])]
        check_widths(frames, header["coords"])
        values = np.array([cell_numbers(row, columns) for row in frames], np.float32)
        values = values.reshape(len(frames), len(animals), len(names), len(columns) // len(in_order))
        order = _frame_order([row[1][0] for row in frames])
        return Detections.from_array(values[order], coordinates=coordinates, joint_names=names)


class DeepLabCutReader(Reader):
    """DeepLabCut's CSV files. They name the joints, and dataset.layout gives the bones."""

    suffixes = (".csv", ".tsv")

    def open(self, path: Path) -> DeepLabCutFile | None:
        """Go by the names of the header's rows."""
        titles = {_title(cells) for cells in first_rows(path)}
        return DeepLabCutFile(path) if {"scorer", "bodyparts"} & titles and "coords" in titles else None


def _title(cells: Sequence[str]) -> str:
    return next(filter(None, cells), "").lower()


def _columns_by_individual(header: dict[str, list[str]]) -> list[dict[str, dict[str, int]]]:
    individuals = header.get("individuals") or [""] * len(header["coords"])
    labelled: dict[str, list[tuple[int, str, str]]] = {}
    cells = zip(individuals, header["bodyparts"], header["coords"], strict=False)
    for number, (individual, joint, axis) in enumerate(cells):
        if axis.lower() in AXES:
            labelled.setdefault(individual, []).append((number, joint, AXES[axis.lower()]))
    if len(labelled) > 1:
        labelled.pop(_SCENE, None)
    if not labelled:
        raise ValueError("its row of coords has no x and y")
    return [group_columns(columns) for columns in labelled.values()]


def _frame_order(index: Sequence[str]) -> list[int] | slice:
    """Put rows that a spreadsheet has sorted back in the order of their frame numbers."""
    if not all(number.isdecimal() for number in index):
        return slice(None)
    return sorted(range(len(index)), key=lambda row: int(index[row]))
