"""A user's clips, in a list or in an annotation tool's files."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from actiontk import DataError
from actiontk.utils import suggest
from actiontk_zoo.datasets.custom.base import OwnDataset
from actiontk_zoo.datasets.custom.columns import ROLES, role_of
from actiontk_zoo.datasets.custom.entries import Entry, Remarks
from actiontk_zoo.datasets.custom.finder import Finder
from actiontk_zoo.datasets.custom.formats import annotation_files, is_list, read_list
from actiontk_zoo.datasets.custom.formats.request import Request
from actiontk_zoo.datasets.custom.rows import RowReader


class ClipList(OwnDataset):
    """Your own clips, in a CSV file, MMAction2's lists, or the files of ELAN, BORIS, Label Studio or CVAT.

    The columns are video and/or skeleton, label, and optionally split, group, start and end.

    Args:
        root: The list, or a folder of an annotation tool's files. A list's paths are relative to it.
        val_list: A second list, of validation clips. Then the first has the training clips.
        test_list: Likewise, a list of test clips.
        prefix: The folder that the paths are relative to, if it is not the list's.
        columns: The header of each column that has an unusual one, as in ``dict(label="Gesture")``.
        fps: The frame rate of skeletons and frame folders. By default a skeleton has its video's times.
        group: Without a group column, a regular expression that finds the person in a clip's name or folder,
            or False for no groups. By default, told from the names.
        layout: The skeletons' joints: a built-in layout's name, or bones. By default, told from the files.
        people: How many people of a skeleton file the model sees.
        coordinates: 2 if a joint's third number is a score, 3 if a depth. By default, told from the files.
        classes: The names of numbered classes, or a text file with one on each line.
        first_label: The first class's number, where the labels leave that open.
        test_share: The share that is held out if no test split is given. 1 makes every clip a test clip.
        test_groups: Instead, hold out exactly these groups.
        seed: Another seed holds out other clips.
    """

    def __init__(
        self,
        root: str = "data/clips.csv",
        val_list: str | None = None,
        test_list: str | None = None,
        prefix: str | None = None,
        fps: float | None = None,
        columns: dict[str, str | None] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(root, fps=fps, **options)
        named = {"val": val_list, "test": test_list}
        self.further = {split: name for split, name in named.items() if name and self.test_share < 1}
        self.prefix = prefix
        self.columns = {
            key: None if header is None else str(header) for key, header in (columns or {}).items()
        }
        for key in self.columns:
            if not role_of(key):
                raise ValueError(
                    f"columns has no key {key!r}. {suggest(key, [*ROLES, 'start_frame', 'end_frame'])}"
                )

    @classmethod
    def options_for(cls, path: Path) -> dict[str, Any] | None:
        """Claim lists, and folders with an annotation tool's files."""
        return {"root": str(path)} if is_list(path) or (path.is_dir() and annotation_files(path)) else None

    def entries(self, remarks: Remarks) -> Iterator[Entry]:
        """Yield the rows that are sound, and remark on all that is wrong with the others."""
        lists = {"train" if self.further else "": self.root}
        lists |= {split: self.beside(name) for split, name in self.further.items()}
        home = self.root if self.root.is_dir() else self.root.parent
        reader = RowReader(home, self.options, self.fps, remarks)
        folder_labels: dict[str, set[str]] = defaultdict(set)
        for split, root in lists.items():
            for path in _files(root):
                finder = Finder(self.beside(self.prefix) if self.prefix else path.parent)
                table = read_list(Request(path, finder, self.columns, self.fps, remarks))
                for entry in reader.entries(table, self.columns, finder, split):
                    parent = entry.path.parent if entry.path else finder.folder
                    folder = parent.name if parent != finder.folder else ""
                    if entry.label:
                        folder_labels[folder].add(entry.label)
                        yield entry
                    elif folder and (len(folder_labels.get(folder, ())) == 1 or not folder_labels):
                        # A list without labels: a folder has the label that it has in the other lists.
                        yield replace(entry, label=min(folder_labels.get(folder, [folder])))
                    else:
                        remarks.problems.append(f"{entry.place}: there is no label.")


def _files(root: Path) -> list[Path]:
    files = annotation_files(root) if root.is_dir() else [root]
    if not files:
        raise DataError(
            f"ClipList reads a list, and {root} is a folder with no annotation tool's files. Give the list's"
            " own path, or add --cfg-options dataset.type=ClipFolder."
        )
    return files
