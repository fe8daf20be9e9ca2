"""What an extractor is: a frozen model that turns one kind of clip into another."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from actiontk.data.clip_info import Timing
from actiontk.data.clips import Clip

# From a time, a frame and the latest result of each needed extractor, to a clip of one frame or None.
FrameStep = Callable[..., Clip | None]


class Extractor(ABC):
    """Turns a clip into another kind, such as video into skeletons. It is never trained, and is cached.

    The constructor takes options, and neither touches a file nor imports anything slow.

    Attributes:
        accepts: The type of clip that it reads.
        produces: The type of clip that it returns.
        needs: Other extractors, whose results for the same clip are passed after it.
        enough_pixels: For video, the area to which a timeline may shrink the frames that it holds for it.
    """

    accepts: ClassVar[type[Clip]]
    produces: ClassVar[type[Clip]]
    needs: Sequence["Extractor"] = ()
    enough_pixels: ClassVar[int | None] = None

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

    def start(self, timing: Timing) -> FrameStep | None:
        """Begin a long or live video, and return a function that is given each frame in turn.

        The function is called as ``step(seconds, frame, *needed)``. It returns a clip of one frame with its
        time, or None for a frame that it skips. The results within a window are joined, and must resemble
        the result for a clip of that window. ``timing`` describes the results for the training clips.
        Without such a function, each window of a timeline is extracted anew.
        """
        return None

    def export(self, folder: Path) -> None:  # noqa: B027 - optional
        """Write the files that ``load_exported`` needs into a bundle's folder. The model is loaded."""

    def load_exported(self, folder: Path) -> None:
        """Load the model from a bundle, in place of ``load``. It needs neither torch nor a network."""
        self.load("cpu")
