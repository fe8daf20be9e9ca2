"""A user's clips, in a folder for each class."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from actiontk import DataError, FileSource, some
from actiontk_zoo.datasets.common import walk
from actiontk_zoo.datasets.custom.base import OwnDataset
from actiontk_zoo.datasets.custom.entries import SPLIT_NAMES, Entry, Remarks, tidy
from actiontk_zoo.readers.clip_files import clip_name, found_source, frame_sources


class ClipFolder(OwnDataset):
    """Your own videos, frame folders or skeleton files, in a folder for each class.

    The class folders may be inside train/, val/ and test/. A video and a skeleton with one name are one clip.

    Args:
        root: The folder.
        group: A regular expression that finds the person or recording in a clip's name or folder, such as
            ``^[a-z]+`` for ``anna_wave.mp4``. A group stays on one side of a split.
        layout: The skeletons' joints: a built-in layout's name, or bones. By default, told from the files.
        people: How many people of a skeleton file the model sees.
        coordinates: 2 if a joint's third number is a score, 3 if a depth. By default, told from the files.
        classes: The names of numbered classes, or a text file with one on each line.
        first_label: The first class's number, where the labels leave that open.
        test_share: The share that is held out if no test split is given. 1 makes every clip a test clip.
        test_groups: Instead, hold out exactly these groups.
        seed: Another seed holds out other clips.
    """

    @classmethod
    def options_for(cls, path: Path) -> dict[str, Any] | None:
        """Claim any folder."""
        return {"root": str(path)} if path.is_dir() else None

    def entries(self, remarks: Remarks) -> Iterator[Entry]:
        """Yield the clips at any depth below each class's folder."""
        if not self.root.is_dir():
            raise DataError(
                f"ClipFolder reads a folder, and {self.root} is not one."
                " For a list, add --cfg-options dataset.type=ClipList."
            )
        class_depth = 2 if self._has_split_folders() else 1
        ignored: list[Path] = []
        for folder, subfolders, files in walk(self.root):
            parts = folder.relative_to(self.root).parts
            if parts and (parts[-1] == "work_dirs" or {"config.py", "metrics.json"} <= set(files)):
                subfolders.clear()  # Runs were saved among the clips.
                continue
            frames = {name: sources for name in subfolders if (sources := frame_sources(folder / name))}
            subfolders[:] = [name for name in subfolders if name not in frames]
            found = {name: found_source(folder / name) for name in files}
            ignored += [folder / name for name, source in found.items() if source is None]
            clips = list(filter(None, found.values()))
            if len(parts) < class_depth:
                remarks.problems.extend(
                    f"{folder / name}: these are single frames. Give each clip a folder inside its class's."
                    for name in frames
                )
            else:
                clips += [source for sources in frames.values() for source in sources.values()]
                if not clips and not subfolders:
                    remarks.notes.append(f"{folder} has no clips.")
            yield from self._clips(parts, class_depth, clips, remarks)
        if ignored:
            remarks.notes.append(f"These files are not clips, and are left out: {some(ignored)}.")

    def _has_split_folders(self) -> bool:
        """Tell train/ that holds classes from a class that is named train."""
        named = [self.root / name for name in next(walk(self.root))[1] if name.lower() in SPLIT_NAMES]
        if len(named) != 1:
            return bool(named)
        for folder, _, files in walk(named[0]):
            depth = len(folder.relative_to(named[0]).parts)
            if frame_sources(folder):
                return depth > 1
            if any(found_source(folder / name) for name in files):
                return depth > 0
        return False

    def _clips(
        self, parts: Sequence[str], class_depth: int, sources: Sequence[FileSource], remarks: Remarks
    ) -> Iterator[Entry]:
        """Pair the sources of one folder by their names."""
        # The split's folder is above the class's, or just below it.
        split = next((SPLIT_NAMES.get(part.lower()) for part in parts[2 - class_depth :]), None)
        if len(parts) < class_depth or (class_depth == 2 and not split):
            where = "a class's folder" if split or class_depth == 1 else "train/, val/ or test/"
            remarks.problems.extend(f"{source.path}: this clip is not in {where}." for source in sources)
            return
        by_name = defaultdict(list)
        for source in sources:
            name = source.path.name
            by_name[tidy(clip_name(name if source.path.is_dir() else os.path.splitext(name)[0]))].append(
                source
            )
        for name, same in by_name.items():
            recording, kinds = "/".join([*parts, name]), Counter(source.clip_type.kind for source in same)
            for clip in [same] if max(kinds.values()) == 1 else [[source] for source in same]:
                path = clip[0].path
                yield Entry(
                    place=str(path),
                    id=recording if clip is same else "/".join([*parts, path.name]),
                    label=parts[class_depth - 1],
                    sources={source.clip_type.kind: source for source in clip},
                    split=split,
                    paths=tuple(dict.fromkeys(source.path for source in clip)),
                    recording=recording,
                )
