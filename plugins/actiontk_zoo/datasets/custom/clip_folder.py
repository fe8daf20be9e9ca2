"""A user's clips, in a folder for each class."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from actiontk import ClipFile, DataError, open_path
from actiontk.utils import at_least, some
from actiontk_zoo.datasets.common import walk
from actiontk_zoo.datasets.custom.base import OwnDataset
from actiontk_zoo.datasets.custom.entries import Entry, Remarks, tidy
from actiontk_zoo.datasets.custom.folder_levels import Parts, class_level, split_level
from actiontk_zoo.datasets.custom.formats import annotation_files
from actiontk_zoo.datasets.custom.labels import label_key
from actiontk_zoo.datasets.custom.words import split_named


class _Folder(NamedTuple):
    """A folder's ``files``, which are not opened yet, and the ``clips`` that are made of frames."""

    files: Sequence[Path]
    clips: Sequence[ClipFile]


class ClipFolder(OwnDataset):
    """Your own videos, frame folders or skeleton files, in a folder for each class.

    Folders of splits or of people may lie above or below the classes'. A video and a skeleton with one name
    are one clip.

    Args:
        root: The folder.
        class_level: Which level of folders is the classes, from 1, not counting train/, val/ and test/.
            By default, told from the names.
        group: A regular expression that finds the person in a clip's name or folder, such as ``^[a-z]+``,
            or False for no groups. By default, told from the names. A group stays on one side of a split.
        fps: The frame rate of skeletons and frame folders. By default a skeleton has its video's times.
        layout: The skeletons' joints: a built-in layout's name, or bones. By default, told from the files.
        people: How many people of a skeleton file the model sees.
        coordinates: 2 if a joint's third number is a score, 3 if a depth. By default, told from the files.
        classes: The names of numbered classes, or a text file with one on each line.
        first_label: The first class's number, where the labels leave that open.
        test_share: The share that is held out if no test split is given. 1 makes every clip a test clip.
        test_groups: Instead, hold out exactly these groups.
        seed: Another seed holds out other clips.
    """

    def __init__(self, root: str = "data/clips", *, class_level: int | None = None, **options: Any) -> None:
        super().__init__(root, **options)
        if class_level is not None:
            at_least(1, class_level=class_level)
        self.class_level = class_level

    @classmethod
    def options_for(cls, path: Path) -> dict[str, Any] | None:
        """Claim any folder, unless an annotation tool's files give its labels."""
        return {"root": str(path)} if path.is_dir() and not annotation_files(path) else None

    def entries(self, remarks: Remarks) -> Iterator[Entry]:
        """Yield the clips at any depth below each class's folder."""
        if not self.root.is_dir():
            raise DataError(
                f"ClipFolder reads a folder, and {self.root} is not one."
                " For a list, add --cfg-options dataset.type=ClipList."
            )
        folders = self._folders(remarks)
        tree = [
            parts
            for parts, own in folders.items()
            if own.clips or any(self._open(file) for file in own.files)
        ]
        splits = split_level(tree)
        names = {
            parts: parts if splits is None else parts[:splits] + parts[splits + 1 :] for parts in folders
        }
        level = self._class_level({names[parts] for parts in tree}, remarks)
        ignored = []
        for parts, folder in folders.items():
            found = {file: self._open(file, remarks) for file in folder.files}
            ignored += [file for file, clips in found.items() if not clips]
            clips = [*(clip for own in found.values() for clip in own), *folder.clips]
            split = split_named(parts[splits]) if splits is not None and len(parts) > splits else None
            if splits is not None and not split:
                remarks.problems.extend(_misplaced(clip, "train/, val/ or test/") for clip in clips)
            elif len(names[parts]) <= level:
                remarks.problems.extend(_misplaced(clip, "a class's folder") for clip in clips)
            else:
                yield from _paired(parts, clips, names[parts][level], split)
        if ignored:
            remarks.notes.append(f"These files are not clips, and are left out: {some(ignored)}.")

    def _folders(self, remarks: Remarks) -> dict[Parts, _Folder]:
        """Walk the tree. A folder of one clip's frames counts as a clip of the folder above it."""
        folders: dict[Parts, _Folder] = {}
        for folder, subfolders, files in walk(self.root):
            parts = folder.relative_to(self.root).parts
            if parts and (parts[-1] == "work_dirs" or {"config.py", "metrics.json"} <= set(files)):
                subfolders.clear()  # Runs were saved among the clips.
                continue
            clips: list[ClipFile] = []
            for name in list(subfolders):
                found = self._open(folder / name, remarks)
                if any(clip.shared for clip in found):
                    folders[(*parts, name)] = _Folder((), found)
                else:
                    clips += found
                if found:
                    subfolders.remove(name)
            if parts and not (files or subfolders or clips):
                remarks.notes.append(f"{folder} has no clips.")
            folders[parts] = _Folder([folder / name for name in files], clips)
        return dict(sorted(folders.items()))

    def _open(self, path: Path, remarks: Remarks | None = None) -> list[ClipFile]:
        try:
            return open_path(path, self.options)
        except DataError as error:
            if remarks:
                remarks.problems.append(str(error))
            return []

    def _class_level(self, tree: set[Parts], remarks: Remarks) -> int:
        if self.class_level:
            return self.class_level - 1
        given = self.class_names() or ()
        classes = set(map(label_key, given.values() if isinstance(given, Mapping) else given))

        def is_class(name: str) -> bool | None:
            if label_key(name) in classes:
                return True
            return False if self.group and self.group.search(name) else None

        level = class_level(self.root, tree, is_class)
        if level:
            names = sorted({parts[level] for parts in tree if len(parts) > level})
            remarks.notes.append(
                f"The classes are the folders {some(names)}, not those above them"
                f" (dataset.class_level={level + 1})."
            )
        return level


def _misplaced(clip: ClipFile, expected: str) -> str:
    if clip.path.is_dir() and not clip.shared:
        return f"{clip.path}: these are single frames. Give each clip a folder inside its class's."
    return f"{clip.place}: this clip is not in {expected}."


def _paired(parts: Parts, clips: Sequence[ClipFile], label: str, split: str | None) -> Iterator[Entry]:
    """Make one entry of the clips of a folder that have one name and different kinds."""
    by_name = defaultdict(list)
    for clip in clips:
        by_name[tidy(clip.name)].append(clip)
    for stem, same in by_name.items():
        name = "/".join([*parts, stem])
        has_twin = max(Counter(clip.kind for clip in same).values()) > 1
        for files in [[clip] for clip in same] if has_twin else [same]:
            place = files[0].place
            yield Entry(
                place=str(place),
                id="/".join([*parts, place.name]) if has_twin else name,
                label=label,
                sources={clip.kind: clip.source for clip in files},
                split=split,
                path=place,
                name=name,
                has_twin=has_twin,
            )
