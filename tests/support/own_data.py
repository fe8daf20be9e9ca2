"""Listing users' folders and lists, and looking at the result."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from actiontk import DataError
from actiontk_zoo.datasets.custom.clip_folder import ClipFolder
from actiontk_zoo.datasets.custom.clip_list import ClipList

VIDEO, BOTH = {"video"}, {"video", "skeleton"}


def records(splits):
    return [*splits.train, *splits.val, *splits.test]


def summary(splits):
    return {
        name: sorted((record.id, splits.classes[record.label]) for record in getattr(splits, name))
        for name in ("train", "val", "test")
    }


def sources(splits, kind):
    return {record.id: record.sources[kind] for record in records(splits)}


def from_folder(kinds=VIDEO, **options):
    return ClipFolder("clips", **options).splits(kinds)


def from_list(text, kinds=VIDEO, name="list.csv", **options):
    Path(name).write_bytes(text.encode())
    return ClipList(name, **options).splits(kinds)


def problems(function, *args, **options):
    with pytest.raises(DataError) as raised:
        function(*args, **options)
    return raised.value.problems


def frame_folder(folder, numbers):
    folder.mkdir(parents=True)
    for position, number in enumerate(numbers):
        cv2.imwrite(str(folder / f"img_{number}.png"), np.full((8, 8, 3), 4 * position, np.uint8))
