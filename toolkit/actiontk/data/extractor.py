"""What an extractor is: a frozen model that turns one kind of clip into another."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from actiontk.data.clips import Clip


class Extractor(ABC):
    """Turns a clip into another kind, such as video into skeletons. It is never trained, and is cached.

    The constructor takes options, and neither touches a file nor imports anything slow.

    Attributes:
        accepts: The type of clip that it reads.
        produces: The type of clip that it returns.
        needs: Other extractors, whose results for the same clip are passed after it.
    """

    accepts: ClassVar[type[Clip]]
    produces: ClassVar[type[Clip]]
    needs: Sequence["Extractor"] = ()

    @abstractmethod
    def example(self, clip: Any) -> Clip:
        """Return a blank result for a blank clip, with which a config is checked."""

    def weights(self) -> Sequence[Path]:
        """Find or download the model's files. Their content is part of the cache's key."""
        return ()

    def load(self, device: str) -> None:  # noqa: B027 - optional
        """Load the model. This is called once, before the first clip, and worker processes inherit it."""

    @abstractmethod
    def __call__(self, clip: Any, *needed: Any) -> Clip:
        """Return the result for one clip."""
