"""Sources: where a clip is, and how to read it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from actiontk.data.clips import Clip, Video
from actiontk.data.video import FileFrames

VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "3gp asf avi flv gif m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv y4m".split()  # noqa: SIM905
)


class Source(ABC):
    """A clip that has not been read yet. Subclasses are frozen dataclasses."""

    clip_type: ClassVar[type[Clip]]

    @abstractmethod
    def read(self) -> Clip:
        """Read the clip."""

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
        stat = self.path.stat()
        return f"{self!r} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


@dataclass(frozen=True)
class VideoFile(FileSource):
    """A video file, or its frames ``start:stop``."""

    clip_type: ClassVar[type[Clip]] = Video
    start: int = 0
    stop: int | None = None

    def read(self) -> Video:
        """Return a video that is decoded frame by frame, and never held whole."""
        return Video(FileFrames(self.path, self.start, self.stop))
