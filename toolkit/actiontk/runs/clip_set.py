"""A set of clips as hashes, by which a checkpoint knows them without holding their names."""

import bisect
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import torch

from actiontk.data.dataset import Record
from actiontk.data.identity import Identity, group_key

_TOLERANCE = 1e-3  # Seconds by which two segments may overlap and still only touch.


@dataclass(frozen=True)
class ClipSet:
    """The clips of one split.

    Attributes:
        spans: For each footage, the stretches that the clips cover, apart and in order.
        names: For each clip's id, its position in the split.
        groups: The clips' groups.
    """

    spans: Mapping[int, Sequence[tuple[float, float]]] = field(default_factory=dict)
    names: Mapping[int, int] = field(default_factory=dict)
    groups: frozenset[int] = frozenset()

    @staticmethod
    def of(records: Sequence[Record], kind: str) -> "ClipSet":
        """Remember records, which have been identified, by their clips of one kind."""
        spans: dict[int, list[tuple[float, float]]] = defaultdict(list)
        for footage, start, end in sorted(record.identities[kind] for record in records):
            own = spans[_hash(footage)]
            if own and start <= own[-1][1]:
                own[-1] = own[-1][0], max(end, own[-1][1])
            else:
                own.append((start, end))
        groups = frozenset(_hash(group_key(record.group)) for record in records if record.group is not None)
        return ClipSet(dict(spans), ClipSet.of_names(record.id for record in records).names, groups)

    @staticmethod
    def of_names(ids: Iterable[str]) -> "ClipSet":
        """Remember clips by their ids alone."""
        return ClipSet(names={_hash(name): position for position, name in enumerate(ids)})

    def has_content(self, record: Record) -> bool:
        """Tell whether any frame of a record, which has been identified, is in one of the clips."""
        return any(self._overlaps(identity) for identity in record.identities.values())

    def position(self, record: Record) -> int | None:
        """Return where the clip with a record's id stood, if there is one."""
        return self.names.get(_hash(record.id))

    def has_name(self, record: Record) -> bool:
        """Tell whether a clip has a record's id."""
        return self.position(record) is not None

    def has_group(self, record: Record) -> bool:
        """Tell whether a clip's group has the name of a record's."""
        return record.group is not None and _hash(group_key(record.group)) in self.groups

    def to_tensors(self) -> dict[str, torch.Tensor]:
        """Return what a checkpoint stores."""
        footage = [key for key, own in self.spans.items() for _ in own]
        spans = [span for own in self.spans.values() for span in own]
        return {
            "footage": torch.tensor(footage, dtype=torch.int64),
            "spans": torch.tensor(spans, dtype=torch.float64),
            "names": torch.tensor(list(self.names), dtype=torch.int64),
            "groups": torch.tensor(sorted(self.groups), dtype=torch.int64),
        }

    @staticmethod
    def from_tensors(stored: Mapping[str, torch.Tensor]) -> "ClipSet":
        """Read what ``to_tensors`` wrote, or the part of it that is there."""
        values = defaultdict(list, {key: tensor.tolist() for key, tensor in stored.items()})
        spans = defaultdict(list)
        for footage, (start, end) in zip(values["footage"], values["spans"], strict=True):
            spans[footage].append((start, end))
        names = {name: position for position, name in enumerate(values["names"])}
        return ClipSet(dict(spans), names, frozenset(values["groups"]))

    def _overlaps(self, identity: Identity) -> bool:
        spans = self.spans.get(_hash(identity.footage), ())
        index = bisect.bisect_right(spans, identity.start + _TOLERANCE, key=lambda span: span[1])
        return index < len(spans) and spans[index][0] < identity.end - _TOLERANCE


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(str(text).encode(errors="replace")).digest()[:7], "big")
