"""JHMDB (Jhuang et al. 2013)."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from actiontk_zoo.datasets.hmdb51 import HMDB51


class JHMDB(HMDB51):
    """JHMDB: 928 short clips of 21 of HMDB51's actions, with three official splits.

    Args:
        root: The folder with ReCompress_Videos and splits, at any depth.
        split: Which official split.
    """

    homepage = "https://jhmdb.is.tue.mpg.de/"
    sizes: ClassVar[Mapping[int, tuple[int, int]]] = {1: (660, 268), 2: (658, 270), 3: (663, 265)}

    def __init__(self, root: str = "data/jhmdb", split: Literal[1, 2, 3] = 1) -> None:
        super().__init__(root, split)
