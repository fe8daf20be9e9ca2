"""Sources: where a clip is, and how to read it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar

from actiontk.data.clips import Clip
from actiontk.data.content_hash import content_hash, files_in, short_hash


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

    def identity(self) -> str:
        """Return text that is the same for the same footage, wherever it lies and however it is read.

        Splits rest on it, and checkpoints remember their training clips by it.
        """
        return self.fingerprint()


@dataclass(frozen=True)
class FileSource(Source):
    """A clip in a file, or in a folder of files.

    Attributes:
        reading_options: The fields that say how the clip is read, rather than which clip it is.
    """

    reading_options: ClassVar[tuple[str, ...]] = ()
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def fingerprint(self) -> str:
        """Identify the content, its format and every option, but not where the file lies."""
        if self.path.is_dir():  # The names of frames can give their numbers or times.
            form = short_hash(repr([file.name for file in files_in(self.path)]))
        else:
            form = self.path.suffix.lower()
        return f"{type(self).__qualname__} {content_hash(self.path)} {form} {self._set_fields()}"

    def identity(self) -> str:
        """Identify the content, and the part of it that is the clip."""
        return f"{content_hash(self.path)} {self._set_fields(self.reading_options)}"

    def _set_fields(self, ignored: tuple[str, ...] = ()) -> str:
        """Describe the fields that differ from their defaults. Another file counts by its content."""
        parts = []
        for field in fields(self):
            if field.name == "path" or field.name in ignored or not field.repr:
                continue
            value = getattr(self, field.name)
            if isinstance(value, Path) and value.is_file():
                value = content_hash(value)
            if repr(value) != repr(field.default):
                parts.append(f"{field.name}={value!r}")
        return " ".join(parts)
