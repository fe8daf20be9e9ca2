"""Joint layouts: what a skeleton's joints are, and how they connect."""

import functools
import itertools
import json
import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from actiontk.data.limits import MAX_JOINTS


@dataclass(frozen=True, repr=False)
class Layout:
    """The joints' names, the bones between them, the centre, and the left/right pairs."""

    name: str
    joints: tuple[str, ...]
    bones: tuple[tuple[int, int], ...]
    centre: int
    pairs: tuple[tuple[int, int], ...] = ()

    def __post_init__(self) -> None:
        for joint in itertools.chain([self.centre], *self.bones, *self.pairs):
            if not 0 <= joint < len(self):
                raise ValueError(f"layout {self.name!r} has joints 0 to {len(self) - 1}, not {joint}")

    def __len__(self) -> int:
        return len(self.joints)

    def __repr__(self) -> str:
        return f"Layout.from_json({self.json!r})"

    @functools.cached_property
    def json(self) -> str:
        """The layout as text, for checkpoints and the cache."""
        return json.dumps(asdict(self))

    @staticmethod
    @functools.lru_cache
    def from_json(text: str) -> "Layout":
        """Read what ``json`` wrote."""
        fields = json.loads(text)
        bones, pairs = (tuple((a, b) for a, b in fields[key]) for key in ("bones", "pairs"))
        return Layout(fields["name"], tuple(fields["joints"]), bones, fields["centre"], pairs)

    @functools.cached_property
    def adjacency(self) -> NDArray[np.bool_]:
        """Whether a bone joins two joints: joints x joints."""
        matrix = np.zeros((len(self), len(self)), bool)
        for a, b in self.bones:
            matrix[a, b] = matrix[b, a] = a != b
        return matrix

    @functools.cached_property
    def distances(self) -> NDArray[np.float64]:
        """The number of bones from the centre to each joint; infinite where there is no path."""
        distances = np.full(len(self), np.inf)
        ring, bones = np.arange(len(self)) == self.centre, 0
        while ring.any():
            distances[ring] = bones
            ring, bones = self.adjacency[ring].any(0) & np.isinf(distances), bones + 1
        return distances

    @functools.cached_property
    def parents(self) -> NDArray[np.intp]:
        """Each joint's neighbour on the way to the centre; the centre itself where there is none."""
        nearer = self.adjacency & (self.distances < self.distances[:, None])
        return np.where(nearer.any(1), nearer.argmax(1), self.centre)

    @functools.cached_property
    def mirrored(self) -> NDArray[np.intp]:
        """The order of joints that swaps left and right."""
        order = np.arange(len(self))
        for left, right in self.pairs:
            order[[left, right]] = right, left
        return order

    @staticmethod
    def from_chains(name: str, joints: str, chains: str, centre: int) -> "Layout":
        """Make a layout from names and chains such as ``"0-1-2 1-3"``."""
        bones = [bone for chain in chains.split() for bone in itertools.pairwise(map(int, chain.split("-")))]
        return Layout.from_bones(bones, name, joints.split(), centre)

    @staticmethod
    def from_bones(
        bones: Sequence[Sequence[int]],
        name: str = "custom",
        joints: Sequence[str] = (),
        centre: int | None = None,
        pairs: Sequence[Sequence[int]] = (),
    ) -> "Layout":
        """Make a layout from pairs of joint numbers, counted from 0.

        By default the centre is the joint with the most bones, and joints named ``left_x`` and ``right_x``
        are paired.
        """
        links, mirrors = _number_pairs(bones, "bones"), _number_pairs(pairs, "pairs")
        if not links:
            raise ValueError("a layout needs at least one bone")
        ends = Counter(sorted(itertools.chain(*links)))
        count = len(joints) or max(ends) + 1
        if count > MAX_JOINTS:
            raise ValueError(f"a layout has at most {MAX_JOINTS:,} joints, not {count:,}")
        if not joints and 0 not in ends:
            raise ValueError("no bone touches joint 0; joints are counted from 0")
        names = tuple(map(str, joints or range(count)))
        centre = ends.most_common(1)[0][0] if centre is None else operator.index(centre)
        return Layout(name, names, links, centre, mirrors or _pairs_by_name(names))


def _pairs_by_name(names: Sequence[str]) -> tuple[tuple[int, int], ...]:
    pairs = []
    for index, name in enumerate(names):
        other = name.replace("left_", "right_")
        if name.startswith("left_") and other in names:
            pairs.append((index, names.index(other)))
    return tuple(pairs)


def _number_pairs(pairs: Sequence[Sequence[int]], what: str) -> tuple[tuple[int, int], ...]:
    try:
        return tuple((operator.index(a), operator.index(b)) for a, b in pairs)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be pairs of joint numbers, such as [(0, 1), (1, 2)]") from error
