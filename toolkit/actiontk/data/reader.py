"""What a reader is: it recognises one file format, and opens files of it."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from actiontk.data.sources import Source


class Reader:
    """Opens one file format, for training and for prediction alike.

    It is asked about every file of a data set that has one of its suffixes. So it looks at no more than a
    file's name and start, and leaves the rest to the source's ``read``.

    Attributes:
        suffixes: The endings of its files, in lower case, such as ``(".bvh",)``.
        automatic: If false, it is asked only where a data set's ``ReadOptions.readers`` names it.
    """

    suffixes: ClassVar[Collection[str]]
    automatic: ClassVar[bool] = True

    def open(self, path: Path) -> Source | None:
        """Return the source of a file that is one clip, or None if it is not of this format."""
        return None

    def open_frames(self, folder: Path, names: Sequence[str]) -> Mapping[str, Source]:
        """Return, by name, the clips of a folder that has a file for each frame; usually one or none.

        ``names`` are the folder's files with this reader's suffixes.
        """
        return {}
