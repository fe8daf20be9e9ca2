"""What a reader is: it recognises one file format, and opens files of it."""

from abc import ABC, abstractmethod
from pathlib import Path

from actiontk.data.sources import Source


class Reader(ABC):
    """Opens one file format, for training and for prediction alike."""

    @abstractmethod
    def open(self, path: Path) -> Source | None:
        """Return the source of a file or folder, or None if it is not of this format."""
