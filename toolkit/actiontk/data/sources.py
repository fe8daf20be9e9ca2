"""Sources: where a clip is, and how to read it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from actiontk.data.clips import Clip


class Source(ABC):
    """A clip that has not been read yet. Subclasses are frozen dataclasses."""

    clip_type: ClassVar[type[Clip]]

    @abstractmethod
    def read(self) -> Clip:
        """Read the clip."""

    def read_recording(self) -> Clip:
        """Read every frame, for a timeline. Override this if ``read`` drops frames, such as empty ones."""
        return self.read()

    def fingerprint(self) -> str:
        """Return text that changes whenever the clip does. The cache is keyed on it."""
        return repr(self)


@dataclass(frozen=True)
class FileSource(Source):
    """A clip in a file."""

    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def fingerprint(self) -> str:
        """Identify the file's content by its inode, size and times."""
        return f"{self!r} {_identity(self.path)}"


def _identity(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
