"""Hashes by which a checkpoint knows its training clips, without holding their names."""

import hashlib
from collections.abc import Sequence

import torch

from actiontk.data.dataset import Record


def digest(records: Sequence[Record]) -> str:
    """Hash the clips' ids and labels, in order."""
    return hashlib.sha256(repr([(str(item.id), int(item.label)) for item in records]).encode()).hexdigest()


def id_hashes(records: Sequence[Record]) -> torch.Tensor:
    """Hash each clip's id."""
    hashes = (hashlib.sha256(str(item.id).encode(errors="replace")).digest()[:7] for item in records)
    return torch.tensor([int.from_bytes(value, "big") for value in hashes], dtype=torch.int64)
