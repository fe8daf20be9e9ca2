"""The options with which files are read. A checkpoint keeps them, so prediction reads as training did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from actiontk.data.layouts import Layout
from actiontk.data.sources import Source


@dataclass(frozen=True)
class ReadOptions:
    """How a data set's files are read.

    Attributes:
        layout: The layout that skeletons must have. By default, told from each file.
        people: How many people a skeleton has slots for.
        coordinates: How many of a joint's numbers are its position, where the format leaves that open.
            By default, told from each file.
        inferred: Whether ``coordinates`` came from the data, and not from the user. Then a file that plainly
            has other coordinates is refused.
        readers: Readers, each as ``dict(type=NAME, ...)``, that are asked before the automatic ones.
        ignore: A regular expression for the start of the names of files that are not this model's clips.
        raw_arrays: Whether an array that is given to a model skips the repair and the choice of people.
        fps: The rate of folders of frames, which have no times of their own.
        version: The rules for scores. Under 1, a joint that scores 0 is lost, and a faint pose is a person.
    """

    layout: Layout | None = None
    people: int = 2
    coordinates: int | None = None
    inferred: bool = False
    readers: Sequence[Mapping[str, Any]] = ()
    ignore: str | None = None
    raw_arrays: bool = False
    fps: float | None = None
    version: int = 2

    def __hash__(self) -> int:
        return hash((self.layout, self.people, self.coordinates))

    def apply[S: Source](self, source: S) -> S:
        """Return a source that is read with these options. One that takes options has ``with_options``."""
        with_options = getattr(source, "with_options", None)
        return with_options(self) if with_options else source

    def to_plain(self) -> dict[str, Any]:
        """Return plain values, for a checkpoint."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        layout = self.layout.json if self.layout else None
        return values | {"layout": layout, "readers": [dict(reader) for reader in self.readers]}

    @staticmethod
    def from_plain(values: Mapping[str, Any]) -> "ReadOptions":
        """Read what ``to_plain`` wrote."""
        layout = Layout.from_json(values["layout"]) if values["layout"] else None
        return ReadOptions(**{**values, "layout": layout, "readers": tuple(values["readers"])})
