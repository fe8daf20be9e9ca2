"""What the parser of a format is given."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from actiontk import DataError
from actiontk_zoo.datasets.custom.columns import Named
from actiontk_zoo.datasets.custom.entries import Remarks
from actiontk_zoo.datasets.custom.finder import Finder


@dataclass(frozen=True)
class Request:
    """A file to parse, with the data set's options."""

    path: Path
    finder: Finder
    columns: Named
    fps: float | None
    remarks: Remarks

    def xml(self) -> Element:
        """Parse the file as XML. Entities are refused: they can expand without end, or name other files."""
        try:
            root: Element = ElementTree.fromstring(self.path.read_bytes())
        except OSError as error:
            raise DataError(f"{self.path} cannot be read: {error.strerror}.") from error
        except DefusedXmlException as error:
            raise DataError(f"{self.path} declares XML entities, which are not read.") from error
        except (ParseError, LookupError, ValueError) as error:
            raise DataError(f"{self.path} is not valid XML: {error}.") from error
        return root

    def video(self, *written: str) -> str:
        """Return the first of these paths that exists. If the file names none, its own name stands in."""
        names = [name for name in written if name]
        video = next((name for name in names if self.finder.find(name)), None)
        video = video or (names[0] if names else self.finder.video_for(self.path))
        if not video:
            raise DataError(
                f"{self.path} does not say which video it labels. Give it the video's name, as in anna.mp4"
                f" and anna{self.path.suffix}."
            )
        return video
