"""The whole recording that a labelled segment was cut from."""

from dataclasses import dataclass

from actiontk.data.clip_info import DEFAULT_FPS, Timing
from actiontk.data.clips import Clip, Video
from actiontk.data.join import join
from actiontk.data.sources import Source
from actiontk.errors import IncompatibleError
from actiontk.loading.extraction import Extraction
from actiontk.loading.follower import Follower


@dataclass(frozen=True)
class RecordingSource(Source):
    """Every frame of a source, or what an extractor makes of them one by one, as it will in a timeline.

    ``timing`` is that of the extractor's results for the training clips.
    """

    source: Source
    extraction: Extraction | None
    timing: Timing

    def __str__(self) -> str:
        return str(self.source)

    @property
    def clip_type(self) -> type[Clip]:  # type: ignore[override]
        """The type of clip that ``read`` returns."""
        return self.extraction.extractor.produces if self.extraction else self.source.clip_type

    def fingerprint(self) -> str:
        """Identify the recording, and the extractor with its rate."""
        if self.extraction is None:
            return self.source.fingerprint()
        extractor = f"{self.extraction.settings} {self.extraction.weights} {self.timing.fps}"
        return f"{self.source.fingerprint()} {extractor}"

    def read(self) -> Clip:
        """Return the recording."""
        recording = self.source.read_recording()
        if self.extraction is None:
            return recording
        follower = Follower([(self.extraction, self.timing)])
        if not (isinstance(recording, Video) and follower.follows(self.extraction)):
            name = type(self.extraction.extractor).__name__
            raise IncompatibleError(
                f"{name} cannot follow a video frame by frame, as the timeline task needs."
            )
        results = []
        for number, (seconds, frame) in enumerate(recording.timed()):
            extracted = follower.push(number / DEFAULT_FPS if seconds is None else seconds, frame)
            if self.extraction.settings in extracted:
                results.append(extracted[self.extraction.settings])
        if not results:
            raise ValueError("it is too short for the extractor")
        return join(results)
