"""Decide once, for a data set, which layout its skeletons have and whether a third number is a score."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from actiontk.data.clips import Skeleton
from actiontk.data.layouts import Layout
from actiontk.data.pose.known_layouts import COCO17, PICTURE_LAYOUTS
from actiontk.data.pose.layout_choice import choose_layout, has_numbered_joints
from actiontk.data.pose.pose_file import PoseFile
from actiontk.data.pose.scores import count_coordinates
from actiontk.data.pose.segment import PoseSegment
from actiontk.data.read_options import ReadOptions
from actiontk.data.sources import Source
from actiontk.errors import DataError

_CANDIDATES = 200
_VOTERS = 9  # Several files decide, so that one odd file is blamed, and not all the others.
_ENOUGH_FRAMES = 50_000  # Long recordings are slow to parse, and fewer of them say as much.


def settle_options(options: ReadOptions, sources: Iterable[Source]) -> ReadOptions:
    """Return ``options`` with the layout and the coordinates that most of the first files have.

    Without a usable file they are typical ones, so that a config can be checked without data.
    """
    first = itertools.islice(sources, _CANDIDATES)
    files = list(dict.fromkeys(each.file if isinstance(each, PoseSegment) else each for each in first))
    step = max(len(files) // _VOTERS, 1)
    spread = [file for start in range(step) for file in files[start::step]]
    votes: list[tuple[Layout, int]] = []
    refusals: list[DataError] = []
    frames = 0
    for file in spread:
        try:
            frames += _vote(options.apply(file), votes, refusals)
        except (DataError, OSError):
            continue  # It is reported with the other files that cannot be read.
        voters = len(votes) + len(refusals)
        if voters == _VOTERS or (voters >= 3 and frames > _ENOUGH_FRAMES):
            break
    if len(refusals) > len(votes) and options.layout is None:
        raise refusals[0]
    if not votes:
        layout = options.layout or COCO17
        votes = [(layout, options.coordinates or (2 if layout in PICTURE_LAYOUTS else 3))]
    layout, coordinates = Counter(votes).most_common(1)[0][0]
    return replace(options, layout=layout, coordinates=coordinates, inferred=options.coordinates is None)


def _vote(source: Source, votes: list[tuple[Layout, int]], refusals: list[DataError]) -> int:
    """Add a file's layout and coordinates, or why its layout cannot be told. Return its number of frames."""
    if not isinstance(source, PoseFile):
        clip = source.read()
        if isinstance(clip, Skeleton):
            votes.append((clip.layout, clip.joints.shape[-1]))
        return len(clip)
    found = source.detections()
    if not len(found.values):
        return found.length
    try:
        with source.reading():
            layout = choose_layout(found, source.options.layout, source)
    except DataError as error:
        refusals.append(error)
        return found.length
    if found.joint_names and not found.layout and has_numbered_joints(layout):
        layout = Layout.from_bones(layout.bones, layout.name, found.joint_names, layout.centre, layout.pairs)
    with source.reading():
        votes.append((layout, count_coordinates(found, layout, source.options)))
    return found.length
