"""One identity for a clip: its content and its segment. And which clips must stay on one side of a split."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from actiontk.console import progress
from actiontk.data.content_hash import short_hash
from actiontk.data.names import fold_name
from actiontk.data.sources import Source

if TYPE_CHECKING:
    from actiontk.data.dataset import Record

_THREADS = 8
_STEPS = 100


class Identity(NamedTuple):
    """A stretch of some footage, in seconds. ``footage`` is a hash, which no renaming or moving changes."""

    footage: str
    start: float = 0
    end: float = math.inf

    @staticmethod
    def of(record: "Record", kind: str) -> "Identity":
        """Identify a record's clip of one kind."""
        if record.span and record.recording and kind in record.recording:
            return Identity(_footage(record.recording[kind]), *map(float, record.span))
        return Identity(_footage(record.sources[kind]))


def identify(records: Sequence["Record"]) -> None:
    """Find the records' identities in several threads, since the first time that reads every file."""
    waiting = [record for record in records if not record.identities]
    step = max(1, len(waiting) // _STEPS)
    parts = [waiting[start : start + step] for start in range(0, len(waiting), step)]

    def identify_part(part: Sequence["Record"]) -> None:
        for record in part:
            record.identities.update({kind: Identity.of(record, kind) for kind in record.sources})

    if parts:
        with ThreadPoolExecutor(_THREADS) as pool, progress("identifying clips", len(parts)) as advance:
            for _ in pool.map(identify_part, parts):
                advance("")


def link_records(records: Sequence["Record"], by_content: bool = False) -> list[str]:
    """Give one name to all the records that a group, a recording or equal content joins.

    The name is that of a group. Without one it is a clip's id or, ``by_content``, the hash of its footage.
    """
    from scipy.sparse import coo_array, csgraph  # Slow to import, and prediction never needs it.

    identify(records)
    nodes: dict[str, int] = {}
    edges = []
    for number, record in enumerate(records):
        keys = [identity.footage for identity in record.identities.values()]
        if record.recording and not record.span:
            keys += [_footage(source) for source in record.recording.values()]
        if record.group is not None:
            keys.append(group_key(record.group))
        edges += [(number, nodes.setdefault(key, len(records) + len(nodes))) for key in keys]
    ends = np.array(edges, np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(edges)), tuple(ends)), shape=(len(records) + len(nodes),) * 2)
    parts = csgraph.connected_components(graph, directed=False)[1][: len(records)].tolist()
    names: dict[int, tuple[bool, str]] = {}
    for part, record in zip(parts, records, strict=True):
        own = record.group is None, _link_name(record, by_content)
        names[part] = min(own, names.get(part, own))
    return [names[part][1] for part in parts]


def group_key(group: str) -> str:
    """Return one text for all the spellings of a group's name."""
    return f"group {fold_name(str(group))}"


def group_names(records: Sequence["Record"]) -> list[str]:
    """Return each record's group for ``Scores``: its own, or else a hash of its recording, or else ""."""
    names = []
    for record in records:
        if record.group is not None:
            names.append(fold_name(str(record.group)))
        elif record.recording:
            names.append(_footage(record.recording[max(record.recording)]))
        else:
            names.append("")
    return names


def _link_name(record: "Record", by_content: bool) -> str:
    if record.group is not None:
        return group_key(record.group)
    if by_content and record.identities:
        return record.identities[max(record.identities)].footage  # The video, if it has skeletons too.
    return f"clip {record.id}"


def _footage(source: Source) -> str:
    try:
        return short_hash(source.identity())
    except OSError:
        return short_hash(repr(source))  # Reading it will report the cause, along with all other problems.
